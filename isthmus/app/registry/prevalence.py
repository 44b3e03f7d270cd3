"""How common each task's positive class is at this site."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.problems import Problem
from isthmus.app.registry.tables import Prevalence
from isthmus.app.registry.versions import active_bundles
from isthmus.app.site import Site
from isthmus.models.analysis import DEFAULT_PREVALENCE


def read_prevalence(session: Session) -> dict[str, float]:
    """By task. A task with neither a default nor a setting is left out."""
    chosen = session.execute(select(Prevalence.task, Prevalence.value))
    return {**DEFAULT_PREVALENCE, **dict(chosen.all())}


def get_prevalence(site: Site) -> dict[str, float]:
    with site.database.read() as session:
        return read_prevalence(session)


def set_prevalence(site: Site, task: str, value: float) -> None:
    """Stored results stay as they are; they are restated whenever they are read."""
    bundle = active_bundles(site).get(task)
    if task not in DEFAULT_PREVALENCE and not (bundle and bundle.manifest.positive_class):
        raise Problem(404, "There is no such task, or its model has no positive class.")
    if not 0 < value < 1:
        raise Problem(422, "A prevalence is a share above 0 and below 1, such as 0.1 for 10%.")
    with site.database.write() as session:
        session.merge(Prevalence(task=task, value=value))
