"""What must be loaded beside a version to try it on whole inputs."""

from isthmus.app.registry.versions import active_bundles
from isthmus.app.site import Site
from isthmus.models.inputs.source import ULTRASOUND
from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Model, load_model
from isthmus.models.tasks.catalogue import TASKS


def companions_of(site: Site, task: str) -> dict[str, Model]:
    """By task. The nodule model decides for every ultrasound question whether a frame can be judged."""
    if TASKS[task].kind != ULTRASOUND or task == NODULE_TASK:
        return {}
    return {NODULE_TASK: load_model(active_bundles(site)[NODULE_TASK], threads=site.settings.worker_threads)}
