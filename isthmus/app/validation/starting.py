"""Queue a validation or a recalibration."""

import itertools
import re

from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.datasets.reading import dataset_folder, find_dataset, subject_of
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import NAME_RULE, active_version, get_version, list_versions, stored_bundle
from isthmus.app.site import Site
from isthmus.app.validation.reading import get_summary, list_validations, scores_of
from isthmus.models.bundle import NAME_PATTERN
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.training.dataset import DatasetError
from isthmus.models.validation.recalibrating import divide

VALIDATE, RECALIBRATE = "validate", "recalibrate"


def start_validation(
    site: Site, version: str, dataset: int | str, *, local: bool | None = None, by: str = ""
) -> ChoreView:
    """The active version is scored on the same data set, unless it has been, so that the two can be compared.

    Unless `local` or an earlier validation says otherwise, the cases are taken to be this hospital's.
    """
    task, stored = TASKS[get_version(site, version).task], find_dataset(site, dataset)
    dataset_folder(site, stored.id)  # Refuses one that is not ready.
    if stored.kind != task.kind:
        raise Problem(422, f"{version} reads {task.kind} cases, and {stored.name} holds {stored.kind} cases.")
    earlier = [each for each in list_validations(site) if each.dataset_id == stored.id]
    active = active_version(site, task.name)
    arguments = {
        "version": version,
        "beside": None if active in (version, *(each.version for each in earlier)) else active,
        "dataset_id": stored.id,
        "local": all(each.local for each in earlier) if local is None else local,
    }
    title, subject = f"Validate {version} on {stored.name}", subject_of(stored.id)
    return queue.start(
        site, VALIDATE, arguments, title=title, subject=subject, link="/admin/validations", started_by=by
    )


def running_validations(site: Site, *versions: str | None) -> list[ChoreView]:
    return [each for each in queue.find(site, kind=VALIDATE, unfinished=True) if each.arguments["version"] in versions]


def suggested_name(site: Site, version: str) -> str:
    taken, stem = {row.version for row in list_versions(site)}, re.sub(r"-local-\d+$", "", version)[:52]
    return next(name for number in itertools.count(1) if (name := f"{stem}-local-{number}") not in taken)


def start_recalibration(site: Site, validation_id: int, name: str | None = None, *, by: str = "") -> ChoreView:
    parent = get_summary(site, validation_id).version
    name = name or suggested_name(site, parent)
    if not re.fullmatch(NAME_PATTERN, name):
        raise Problem(422, NAME_RULE)
    if any(row.version == name for row in list_versions(site)):
        raise Problem(409, f"Another model is already called {name}. Choose a new name.")
    try:
        divide(scores_of(site, validation_id), stored_bundle(site, parent).manifest.classes)
    except DatasetError as error:
        raise Problem(422, str(error)) from None
    arguments, title = {"validation_id": validation_id, "version": name}, f"Recalibrate {parent} as {name}"
    subject, link = f"validation:{validation_id}", f"/admin/validations/{validation_id}"
    return queue.start(site, RECALIBRATE, arguments, title=title, subject=subject, link=link, started_by=by)
