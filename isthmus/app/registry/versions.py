"""Model versions. Each is copied into the data directory, so that old results keep their own evidence."""

import logging
import shutil
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from isthmus.app.problems import Problem
from isthmus.app.registry.tables import ModelVersion
from isthmus.app.site import Site
from isthmus.app.storage import flush_folder, remove
from isthmus.models.bundle import Bundle, shipped_bundles
from isthmus.models.tasks.catalogue import TASKS

_ACTIVE = select(ModelVersion.task, ModelVersion.checksum).where(ModelVersion.active)  # Run before every job.

log = logging.getLogger(__name__)


def list_versions(site: Site) -> list[ModelVersion]:
    with site.database.read() as session:
        return list(session.scalars(select(ModelVersion).order_by(ModelVersion.task, ModelVersion.created_at)))


def get_version(site: Site, version: str) -> ModelVersion:
    for row in list_versions(site):
        if row.version == version:
            return row
    raise Problem(404, "There is no such model version.")


def bundle_of(site: Site, version: str) -> Bundle:
    return _open(site.storage.models / get_version(site, version).checksum)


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


def add_version(site: Site, bundle: Bundle) -> None:
    """Store a bundle without activating it. Adding the same one again changes nothing."""
    manifest = bundle.verify().manifest
    if manifest.task not in TASKS:
        raise Problem(422, f"This model answers {manifest.task}, which is none of {', '.join(TASKS)}.")
    known = {row.version: row.checksum for row in list_versions(site)}
    if known.get(manifest.version) == bundle.checksum:
        return
    if manifest.version in known:
        raise Problem(409, f"Another model is already called {manifest.version}. Give this one a new version.")
    folder = site.storage.models / bundle.checksum
    remove(folder)  # An interrupted copy.
    folder.mkdir()
    for path in bundle.folder.glob("[!.]*"):
        shutil.copyfile(path, folder / path.name)
    flush_folder(folder)
    with site.database.write() as session:
        session.add(
            ModelVersion(
                version=manifest.version,
                task=manifest.task,
                checksum=bundle.checksum,
                active=False,
                simulated=manifest.simulated,
            )
        )


def activate(site: Site, version: str) -> None:
    """Workers use it from their next job on."""
    chosen = get_version(site, version)
    if chosen.simulated and not site.is_demo:
        raise Problem(
            409,
            f"{version} was trained on simulated data, so its numbers say nothing about a patient. "
            "Only a demo installation may use it.",
        )
    task = chosen.task
    with site.database.write() as session:
        session.execute(update(ModelVersion).where(ModelVersion.task == task).values(active=False))
        session.execute(update(ModelVersion).where(ModelVersion.version == version).values(active=True))


def add_shipped(site: Site) -> None:
    """An upgrade offers its models, and never swaps one that is active."""
    for bundle in shipped_bundles():
        try:
            add_version(site, bundle)
        except Problem:
            log.warning("This site keeps its own %s, which differs from the shipped one.", bundle.manifest.version)
        if not any(row.active and row.task == bundle.manifest.task for row in list_versions(site)):
            activate(site, bundle.manifest.version)
