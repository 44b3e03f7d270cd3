"""A lone frame gets all the cores. Frames side by side do more with a share each, since no thread waits for another."""

from collections.abc import Mapping

import cv2

from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Model, best_device, load_model, usable_cores

AMPLE_THREADS = 4  # A network takes no more than this anyway.


class CoreShare:
    """Of one among so many worker processes."""

    def __init__(self, processes: int) -> None:
        self._threads = max(usable_cores() // processes, 1)
        self._is_narrower = self._threads < min(usable_cores(), AMPLE_THREADS) and best_device() == "cpu"
        self._model: Model | None = None
        if self._is_narrower:
            cv2.setNumThreads(self._threads)

    def narrowed(self, models: Mapping[str, Model]) -> Mapping[str, Model]:
        """A network's threads are fixed when it loads, so the nodule model is loaded again when first needed."""
        if not self._is_narrower:
            return models
        bundle = models[NODULE_TASK].bundle
        if not (self._model and self._model.bundle.folder == bundle.folder):
            self._model = load_model(bundle, threads=self._threads)
        return {**models, NODULE_TASK: self._model}
