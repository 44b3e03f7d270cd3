"""What a validation costs beyond running the model, for a usual data set and for one ten times its size.

python -m benchmarks.validation [CASES]
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from isthmus.app.storage import remove
from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.evidence.cohort import Outcome
from isthmus.models.validation.comparison import Scored, compare
from isthmus.models.validation.findings import LeftOut, find
from isthmus.models.validation.recalibrating import recalibrate
from isthmus.models.validation.scores import Score, summarise

BUNDLE = Bundle.open(SHIPPED_FOLDER / "nodule-1")
MANIFEST = BUNDLE.manifest


def made_up_scores(cases: int, seed: int) -> list[Score]:
    malignant = 1 / (1 + np.exp(-np.random.default_rng(seed).normal(2 * (np.arange(cases) % 2) - 1, 1.5)))
    return [
        Score(
            fingerprint=f"{number:016x}",
            cohort="Made up",
            split="test",
            label=MANIFEST.classes[number % 2],
            outcome=Outcome(status="ok", probabilities=[1 - p, p], zone=MANIFEST.zone_of([1 - p, p])),
            patient=number,
            scanner=f"Scanner {number % 5}",
        )
        for number, p in enumerate(malignant.tolist())
    ]


def steps(cases: int) -> dict[str, Callable[[], Any]]:
    scores, others = made_up_scores(cases, 0), made_up_scores(cases, 1)

    def recalibration() -> None:
        scratch = Path(mkdtemp())
        recalibrate(BUNDLE, scores, scratch / "new", version="new", name="Made up", simulated=True)
        remove(scratch)

    return {
        "Evidence and findings": lambda: (
            summarise(scores, MANIFEST, "Made up", "other_hospital"),
            find(scores, MANIFEST, LeftOut(seen=0, other_labels=0)),
        ),
        "Comparison": lambda: compare("Made up", Scored(MANIFEST, scores), Scored(MANIFEST, others)),
        "Recalibration": recalibration,
    }


def measure(step: Callable[[], Any]) -> str:
    """The first run warms up and takes the memory; the second takes the time."""
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    started = time.process_time()
    step()
    return f"{time.process_time() - started:6.2f} CPU s {peak / 2**20:5.0f} MB"


if __name__ == "__main__":
    usual = int(sys.argv[1]) if sys.argv[1:] else 1000
    for size in (usual, 10 * usual):
        for name, step in steps(size).items():
            print(f"{size:7,} cases  {name:24}{measure(step)}", flush=True)
