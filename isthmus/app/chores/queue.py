"""Start, find, cancel and retry chores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.chores.tables import Chore
from isthmus.app.chores.views import ChoreView
from isthmus.app.database import now
from isthmus.app.jobs.tables import UNFINISHED
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.site import Site
from isthmus.app.storage import remove

TRAINING = "training"  # The one kind with a lane of its own, so that no other waits for hours.
MAX_ID = 2**31 - 1


def scratch_root(site: Site) -> Path:
    return site.storage.root / "chores"


def scratch_folder(site: Site, chore_id: int) -> Path:
    return scratch_root(site) / str(chore_id)


def waiting_key(chore_id: int) -> str:
    """What a worker sends to the web process when the chore ends, as it sends a case's id."""
    return f"chore-{chore_id}"


def start(
    site: Site,
    kind: str,
    arguments: Mapping[str, Any],
    *,
    title: str,
    subject: str = "",
    link: str | None = None,
    started_by: str | None = None,
) -> ChoreView:
    """Call it outside a transaction.

    `subject` is a key for `find`. `link` is the page that shows the outcome; {id} in it stands for the chore's.
    """
    chore = Chore(
        kind=kind,
        lane="training" if kind == TRAINING else "chores",
        arguments=dict(arguments),
        title=title,
        subject=subject,
        started_by=started_by,
    )
    with site.database.write() as session:
        session.add(chore)
        session.flush()
        chore.link = link and link.replace("{id}", str(chore.id))
    return _announced(site, chore)


def get(site: Site, chore_id: int) -> ChoreView:
    with site.database.read() as session:
        return ChoreView.model_validate(_row(session, chore_id, lock=False))


def find(
    site: Site,
    *,
    kind: str | None = None,
    subject: str | None = None,
    unfinished: bool = False,
    before: int | None = None,
    limit: int = 50,
) -> list[ChoreView]:
    """Newest first."""
    query = select(Chore).order_by(Chore.id.desc()).limit(limit)
    if kind is not None:
        query = query.where(Chore.kind == kind)
    if subject is not None:
        query = query.where(Chore.subject == subject)
    if before is not None:
        query = query.where(Chore.id < before)
    if unfinished:
        query = query.where(Chore.state.in_(UNFINISHED))
    with site.database.read() as session:
        return [ChoreView.model_validate(chore) for chore in session.scalars(query)]


def cancel(site: Site, chore_id: int) -> ChoreView:
    """A running chore stops at its next step. One that has ended stays as it is."""
    with site.database.write() as session:
        chore = _row(session, chore_id)
        if chore.state == "queued":
            chore.state, chore.finished_at = "cancelled", now()
        chore.cancelling = chore.state == "running"
    return ChoreView.model_validate(chore)


def retry(site: Site, chore_id: int) -> ChoreView:
    """Its scratch folder is still there, so a training goes on from its checkpoints."""
    with site.database.write() as session:
        chore = _row(session, chore_id)
        if chore.state not in ("failed", "cancelled"):
            raise Problem(409, f"This job is {chore.state}. Only one that failed or was cancelled can run again.")
        chore.state, chore.strikes, chore.progress = "queued", 0, 0.0
        chore.error = chore.error_status = chore.stage = chore.started_at = chore.finished_at = None
    return _announced(site, chore)


def delete(site: Site, chore_id: int) -> None:
    with site.database.write() as session:
        chore = _row(session, chore_id)
        if chore.state in UNFINISHED:
            raise Problem(409, f"This job is {chore.state}. Cancel it first.")
        session.delete(chore)
    remove(scratch_folder(site, chore_id))


def _row(session: Session, chore_id: int, *, lock: bool = True) -> Chore:
    chore = session.get(Chore, chore_id, with_for_update=lock) if 0 < chore_id <= MAX_ID else None
    if not chore:
        raise Problem(404, "There is no such job.")
    return chore


def _announced(site: Site, chore: Chore) -> ChoreView:
    if isinstance(site, Service):  # Otherwise the sweeper tells a worker.
        site.dispatcher.announce(chore.lane, 1)
    return ChoreView.model_validate(chore)
