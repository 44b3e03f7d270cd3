"""Each method in miniature on simulated frames: a working bundle in seconds, for the demo and the tests."""

from pathlib import Path

from isthmus.models.bundle import Bundle
from isthmus.models.simulation.ultrasound_sets import write_dataset
from isthmus.models.training import pipeline
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.run import Run

# By recipe: the task, the cases per class, and the settings.
MINIATURES: dict[str, tuple[str, int, dict[str, float]]] = {
    "cnn-vgg": ("gland_pattern", 16, {"size": 32, "batch": 16, "epochs": 150, "learning_rate": 1e-3}),
    "vgg16t": ("nodule", 24, {"size": 48, "batch": 16, "epochs": 100, "learning_rate": 2e-3}),
    "capsule-bonobo": (
        "subtype",
        16,
        {"size": 48, "batch": 8, "epochs": 45, "learning_rate": 5e-3, "population": 4, "generations": 2},
    ),
}


def train_miniature(recipe: str, scratch: Path, seed: int = 0) -> Bundle:
    """Downloads nothing. Leaves the frames in `scratch / "simulated"` and the bundle in `scratch / "bundle"`."""
    task, cases_per_class, settings = MINIATURES[recipe]
    # The finder knows real nodules, not drawn ones. Without boxes, crops are learnt from just as it will cut them.
    dataset = read_dataset(write_dataset(scratch / "simulated", task, cases_per_class, boxes=task != "nodule"))
    run = Run(
        checkpoints=scratch / "checkpoints",
        seed=seed,
        initial_weights="random",
        settings={"width": 0.125, **settings},
    )
    return pipeline.train(RECIPES[recipe], dataset, scratch / "bundle", run, f"{recipe}-simulated", folds=1)
