"""A lone frame gets all the cores. Frames side by side do more with a share each, since no thread waits for another."""

import threading
from collections.abc import Mapping

import cv2

from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Model, best_device, load_model, usable_cores

AMPLE_THREADS = 4  # A network takes no more than this anyway.


class CoreShare:
    """Of one among so many jobs."""

    def __init__(self, jobs: int) -> None:
        self._threads = max(usable_cores() // jobs, 1)
        self._is_narrower = self._threads < min(usable_cores(), AMPLE_THREADS) and best_device() == "cpu"
        self._model: Model | None = None
        self._loading = threading.Lock()
        if self._is_narrower:
            cv2.setNumThreads(self._threads)

    def narrowed(self, models: Mapping[str, Model]) -> Mapping[str, Model]:
        """A network's threads are fixed when it loads, so the nodule model is loaded again when first needed."""
        if not self._is_narrower:
            return models
        bundle = models[NODULE_TASK].bundle
        with self._loading:
            if not (self._model and self._model.bundle.folder == bundle.folder):
                self._model = load_model(bundle, threads=self._threads)
            return {**models, NODULE_TASK: self._model}
