"""What `isthmus evaluate` leaves out: the gate, callipers, and how steady the nodule model's opinion is.

python -m benchmarks.nodule DATASET [--bundle FOLDER] [--split val]

DATASET is what scripts/assemble_nodule_data.py makes.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from isthmus.models.runtime import Model, load_model, usable_cores
from isthmus.models.tasks.nodule.opinion import Judgement, judge
from isthmus.models.training.dataset import Case, read_dataset
from isthmus.models.training.recipes.nodule.examples import CLASSES
from isthmus.models.training.recipes.nodule.scoring import FOUND_FROM_IOU
from isthmus.models.training.splits import complete_splits

STEADY_WITHIN = 0.7  # In log-odds.
STEADINESS_FRAMES = 120  # Of each source.
CALLIPER_CONTRAST = 35  # Grey levels. On TN5000, nearly all frames are under 20 or over 50.


def in_a_screen(picture: np.ndarray) -> np.ndarray:
    screen = cv2.copyMakeBorder(picture, 100, 80, 110, 150, cv2.BORDER_CONSTANT, value=0)
    lines = ["HOSPITAL   ID 000000   2000-01-01", "L12-5   THYROID   MI 0.9", "", "2D", "Gn 60", "32 Hz", "DR 70"]
    for row, text in enumerate(lines, start=1):
        cv2.putText(screen, text, (10, 30 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (230, 230, 230), 1, cv2.LINE_AA)
    return screen


def as_jpeg(picture: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], cv2.IMREAD_COLOR)


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "In a screen with text": in_a_screen,
    "Mirrored": lambda picture: picture[:, ::-1],
    "20% darker": partial(cv2.convertScaleAbs, alpha=0.8),
    "1.5 times larger": partial(cv2.resize, dsize=None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC),
    "JPEG 70": as_jpeg,
}


def has_callipers(case: Case) -> bool:
    """Whether a thin, bright + or × lies in or near the nodule's box."""
    grey, box = cv2.imread(str(case.file), cv2.IMREAD_GRAYSCALE), case.box
    near = Box(max(box.xmin - 15, 0), max(box.ymin - 15, 0), box.xmax + 15, box.ymax + 15)
    diagonal = np.eye(7, dtype=np.uint8)
    crosses = cv2.getStructuringElement(cv2.MORPH_CROSS, (7, 7)), diagonal | diagonal[::-1]
    contrasts = (cv2.subtract(cv2.erode(grey, cross), cv2.medianBlur(grey, 11)) for cross in crosses)
    return any(near.crop(each).max() > CALLIPER_CONTRAST for each in contrasts)


def log_odds(judgement: Judgement) -> float:
    p = judgement.overall.get("p_cohort", math.nan)
    return math.log(p / (1 - p))


def steadiness(model: Model, case: Case, plain: Judgement) -> list[bool]:
    """A frame that gains or loses its opinion is not steady."""
    picture, steady = cv2.imread(str(case.file)), []
    with TemporaryDirectory() as folder:
        for change in CHANGES.values():
            cv2.imwrite(str(path := Path(folder) / "changed.bmp"), change(picture))
            changed = judge(read_ultrasound(path), model)
            steady.append(
                abs(log_odds(changed) - log_odds(plain)) <= STEADY_WITHIN or not (changed.overall or plain.overall)
            )
    return steady


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def calliper_row(name: str, judged: Sequence[tuple[Case, Judgement]], prior: float) -> list[object]:
    malignant = [case.label == "malignant" for case, _ in judged]
    auc = roc_auc_score(malignant, [each.overall.get("p_cohort", prior) for _, each in judged])
    hits = [bool(each.nodules) and each.nodules[0].box.iou(case.box) >= FOUND_FROM_IOU for case, each in judged]
    return [name, len(judged), f"{auc:.3f}", f"{fmean(hits):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--bundle", type=Path, default=SHIPPED_FOLDER / "nodule-1")
    parser.add_argument("--split", default="test")
    asked = parser.parse_args()
    model = load_model(Bundle.open(asked.bundle), threads=1)
    cases = complete_splits(read_dataset(asked.dataset)).split(asked.split)

    with ThreadPoolExecutor(usable_cores()) as pool:
        judged = list(pool.map(lambda case: (case, judge(read_ultrasound(case.file), model)), cases))
        by_source = defaultdict(list)
        for case, each in judged:
            by_source[case.source].append((case, each))
        table(
            ["Source", "Frames", "Refused", "Given a nodule"],
            [
                [
                    source,
                    len(own),
                    sum(bool(each.refusal) for _, each in own),
                    sum(bool(each.nodules) for _, each in own),
                ]
                for source, own in by_source.items()
            ],
        )

        boxed = [(has_callipers(case), (case, each)) for case, each in judged if case.box]
        groups = {"With callipers": True, "Without": False}
        prior = model.bundle.manifest.cohort_prevalence
        table(
            ["Boxed frames", "Frames", "AUC", "First box overlaps"],
            [calliper_row(name, [each for has, each in boxed if has == kind], prior) for name, kind in groups.items()],
        )

        rows = []
        for source, own in by_source.items():
            if own[0][0].label in CLASSES:
                sample = [own[index] for index in np.random.default_rng(0).permutation(len(own))[:STEADINESS_FRAMES]]
                shares = np.mean(list(pool.map(lambda pair: steadiness(model, *pair), sample)), axis=0)
                rows.append([f"{source}, {len(sample)} frames", *(f"{share:.0%}" for share in shares)])
        table(["Steady", *CHANGES], rows)


if __name__ == "__main__":
    main()
