"""Keeps each patient, and each file however it is named, on one side of a split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from isthmus.models.training.dataset import LABELS, Case, Dataset, DatasetError, Split

HELD_OUT_SHARE = 0.15
MOST_HELD_OUT = 400  # More would sharpen calibration less than it would weaken training.


def patient_groups(cases: Sequence[Case]) -> np.ndarray:
    """A number per case, shared by the cases that are linked by a patient or by identical files."""
    first: dict[object, int] = {}
    links = [
        (index, first.setdefault(key, index))
        for index, case in enumerate(cases)
        for key in (case.fingerprint, case.patient and (case.source, case.patient))
        if key
    ]
    graph = coo_array((np.ones(len(links)), tuple(zip(*links, strict=True))), shape=(len(cases),) * 2)
    return connected_components(graph, directed=False)[1]


def _given_split(group: Sequence[Case]) -> Split | None:
    given = {case.split: case for case in group if case.split}
    if len(given) > 1:
        one, other, *_ = given.values()
        raise DatasetError(
            f"Lines {one.line} and {other.line} of {LABELS} hold the same patient or the same file, but one is in "
            f"{one.split} and one in {other.split}. Put them on one side, or the evidence would flatter the model."
        )
    return next(iter(given), None)


def complete_splits(dataset: Dataset) -> Dataset:
    """Keep the given splits. A missing `test` or `val` is drawn from the rest, evenly by label."""
    groups: dict[int, list[Case]] = defaultdict(list)
    for number, case in zip(patient_groups(dataset.cases), dataset.cases, strict=True):
        groups[number].append(case)
    split_of = {number: _given_split(group) or "train" for number, group in groups.items()}

    # By fingerprint, so that the draw does not depend on the rows' order or the files' names.
    shuffled = sorted(groups, key=lambda number: min(case.fingerprint for case in groups[number]))
    for source in {case.source for case in dataset.cases}:
        own = [number for number in shuffled if groups[number][0].source == source]
        missing: list[Split] = [split for split in ("test", "val") if all(split_of[n] != split for n in own)]
        by_label = defaultdict(list)
        for number in own:
            if split_of[number] == "train":
                by_label[max(case.label for case in groups[number])].append(number)
        share = min(HELD_OUT_SHARE, MOST_HELD_OUT / len(own)) if own else 0
        for numbers in by_label.values():
            size = min(max(round(share * len(numbers)), 1), (len(numbers) - 1) // max(len(missing), 1))
            for index, split in enumerate(missing):
                split_of |= dict.fromkeys(numbers[index * size : (index + 1) * size], split)

    cases = [replace(case, split=split_of[number]) for number, group in groups.items() for case in group]
    return replace(dataset, cases=tuple(sorted(cases, key=lambda case: case.line)))
