"""Model versions. Each is copied into the data directory, so that old results keep their own evidence."""

import fcntl
import logging
import re
import shutil
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.database import now
from isthmus.app.problems import Problem
from isthmus.app.registry.tables import Action, ModelEvent, ModelVersion
from isthmus.app.site import Site
from isthmus.app.storage import flush_folder, lock, remove
from isthmus.app.validation.local_evidence import with_local_evidence
from isthmus.models.bundle import NAME_PATTERN, Bundle, shipped_bundles
from isthmus.models.tasks.catalogue import TASKS

NAME_RULE = "A version's name has at most 64 small letters, digits, dots and dashes."
_ACTIVE = select(ModelVersion.task, ModelVersion.checksum).where(ModelVersion.active)  # Run before every job.

log = logging.getLogger(__name__)


def list_versions(site: Site) -> list[ModelVersion]:
    with site.database.read() as session:
        return list(session.scalars(select(ModelVersion).order_by(ModelVersion.task, ModelVersion.created_at)))


def get_version(site: Site, version: str) -> ModelVersion:
    with site.database.read() as session:
        row = session.get(ModelVersion, version) if re.fullmatch(NAME_PATTERN, version) else None
    if not row:
        raise Problem(404, "There is no such model version.")
    return row


def active_version(site: Site, task: str) -> str | None:
    return next((row.version for row in list_versions(site) if row.active and row.task == task), None)


def history_of(site: Site, version: str) -> list[ModelEvent]:
    """Newest first."""
    with site.database.read() as session:
        return list(session.scalars(select(ModelEvent).filter_by(version=version).order_by(ModelEvent.id.desc())))


def note(session: Session, version: str, action: Action, by: str, text: str = "", reason: str = "") -> None:
    session.add(ModelEvent(version=version, action=action, actor=by, note=text, reason=reason))


def stored_bundle(site: Site, version: str) -> Bundle:
    """As it was added."""
    return _open(site.storage.models / get_version(site, version).checksum)


def bundle_of(site: Site, version: str) -> Bundle:
    """As it is shown: with this hospital's evidence first, once there is some."""
    return with_local_evidence(site.database, stored_bundle(site, version))


def active_bundles(site: Site) -> dict[str, Bundle]:
    """By task."""
    with site.database.read() as session:
        return read_active_bundles(site, session)


def read_active_bundles(site: Site, session: Session) -> dict[str, Bundle]:
    return {task: _open(site.storage.models / checksum) for task, checksum in session.execute(_ACTIVE)}


@lru_cache(maxsize=64)
def _open(folder: Path) -> Bundle:
    """A folder is named by its checksum, so what it holds never changes."""
    return Bundle.open(folder)


def add_version(site: Site, bundle: Bundle, *, by: str = "", origin: str = "") -> None:
    """Store a bundle as a candidate. Adding the same one again changes nothing."""
    manifest = bundle.verify().manifest
    if manifest.task not in TASKS:
        raise Problem(422, f"This model answers {manifest.task}, which is none of {', '.join(TASKS)}.")
    # Or a second upload of one bundle would clear the first one's folder.
    with lock(site.storage.root / "models.lock", fcntl.LOCK_EX):
        known = {row.version: row.checksum for row in list_versions(site)}
        if known.get(manifest.version) == bundle.checksum:
            return
        if manifest.version in known:
            raise Problem(409, f"Another model is already called {manifest.version}. Give this one a new version.")
        _copy(bundle, site.storage.models / bundle.checksum)
        named = manifest.model_dump(include={"version", "task", "simulated"})
        with site.database.write() as session:
            session.add(ModelVersion(**named, checksum=bundle.checksum, active=False))
            session.flush()
            note(session, manifest.version, "added", by, origin)


def _copy(bundle: Bundle, folder: Path) -> None:
    remove(folder)  # An interrupted copy.
    folder.mkdir()
    for path in bundle.folder.glob("[!.]*"):
        shutil.copyfile(path, folder / path.name)
    flush_folder(folder)


def require_real_or_demo(site: Site, row: ModelVersion) -> None:
    if row.simulated and not site.is_demo:
        raise Problem(
            409,
            f"{row.version} was trained on simulated data, so its numbers say nothing about a patient. "
            "Only a demo installation may use it.",
        )


def locked_versions(session: Session, task: str) -> dict[str, ModelVersion]:
    """A task's versions by name. No one else changes their states until the transaction ends."""
    rows = select(ModelVersion).filter_by(task=task).order_by(ModelVersion.version).with_for_update(key_share=True)
    return {row.version: row for row in session.scalars(rows)}


def switch(session: Session, old: ModelVersion | None, new: ModelVersion | None) -> None:
    """Workers read the active versions before each job, so they follow with no restart."""
    if old:
        old.active, old.retired_at = False, now()
        session.flush()  # A task has at most one active version at any moment.
    if new:
        new.active, new.activated_at, new.retired_at = True, now(), None


def activate(site: Site, version: str, *, by: str = "", text: str = "", reason: str = "") -> None:
    """The bare switch. Users reach it through `promotion`, which asks for evidence and a self-test first."""
    chosen = get_version(site, version)
    require_real_or_demo(site, chosen)
    with site.database.write() as session:
        rows = locked_versions(session, chosen.task)
        old, new = next((row for row in rows.values() if row.active), None), rows[version]
        if old is new:
            return
        switch(session, old, new)
        new.replaced = old.version if old else None
        note(session, version, "activated", by, text, reason)
        if old:
            note(session, old.version, "retired", by, f"Replaced by {version}")


def offered_versions(site: Site) -> list[ModelVersion]:
    """The candidates that an upgrade brought."""
    shipped = {bundle.checksum for bundle in shipped_bundles()}
    return [row for row in list_versions(site) if row.state == "candidate" and row.checksum in shipped]


def add_shipped(site: Site) -> None:
    """An upgrade offers its models as candidates. It activates one only for a task that has never had a model."""
    for bundle in shipped_bundles():
        manifest, rows = bundle.manifest, list_versions(site)
        try:
            if not any(row.checksum == bundle.checksum for row in rows):
                add_version(site, bundle, origin="Came with Isthmus")
        except Problem:
            log.warning("This site keeps its own %s, which differs from the shipped one.", manifest.version)
            continue
        if not any(row.task == manifest.task and (row.active or row.activated_at) for row in rows):
            activate(site, manifest.version)
