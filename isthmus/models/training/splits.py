"""Keeps each patient, and each file however it is named, on one side of a split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from isthmus.models.training.dataset import LABELS, Case, Dataset, DatasetError, Split
from isthmus.models.training.listing import folded

HELD_OUT_SHARE = 0.15
MOST_HELD_OUT = 400  # More would sharpen calibration less than it would weaken training.

Group = list[Case]


def patient_groups(cases: Sequence[Case]) -> list[Group]:
    """The cases that are linked by a patient, by identical files or by their `links`.

    Ordered by fingerprint: a shuffle that does not depend on the rows' order or the files' names.
    """
    first: dict[object, int] = {}
    links = [
        (index, first.setdefault(key, index))
        for index, case in enumerate(cases)
        for key in (case.fingerprint, case.patient and (case.source, folded(case.patient)), *case.links)
        if key
    ]
    graph = coo_array(([1] * len(links), tuple(zip(*links, strict=True))), shape=(len(cases),) * 2)
    groups: dict[int, Group] = defaultdict(list)
    for number, case in zip(connected_components(graph, directed=False)[1], cases, strict=True):
        groups[number].append(case)
    return sorted(groups.values(), key=lambda group: min(case.fingerprint for case in group))


def assign_folds(cases: Sequence[Case], folds: int) -> list[int]:
    """A fold per case. Patients are dealt out in turn, one mix of labels after the other."""
    groups = sorted(patient_groups(cases), key=lambda group: sorted({case.label for case in group}))
    fold_by_line = {case.line: index % folds for index, group in enumerate(groups) for case in group}
    return [fold_by_line[case.line] for case in cases]


def _given_split(group: Group) -> Split:
    given = {case.split: case for case in group if case.split}
    if len(given) > 1:
        one, other, *_ = given.values()
        raise DatasetError(
            f"Lines {one.line} and {other.line} of {LABELS} hold the same patient or the same file, but one is in "
            f"{one.split} and one in {other.split}. Put them on one side, or the evidence would flatter the model."
        )
    return next(iter(given), "train")


def complete_splits(
    dataset: Dataset, needed: Sequence[Split] = ("test", "val"), *, test_share: float | None = None
) -> Dataset:
    """Keep the given splits. Where a source lacks a `needed` one, draw it from its `train`, evenly by label."""
    groups = patient_groups(dataset.cases)
    split_of = [_given_split(group) for group in groups]
    for source in {case.source for case in dataset.cases}:
        own = [number for number, group in enumerate(groups) if group[0].source == source]
        missing = [split for split in needed if all(split_of[number] != split for number in own)]
        by_label = defaultdict(list)
        for number in own:
            if split_of[number] == "train":
                by_label[max(case.label for case in groups[number])].append(number)
        usual_share = min(HELD_OUT_SHARE, MOST_HELD_OUT / max(len(own), 1))
        for numbers in by_label.values():
            left = iter(numbers)
            for split in missing:
                share = (split == "test" and test_share) or usual_share
                size = min(max(round(share * len(numbers)), 1), (len(numbers) - 1) // len(missing))
                for number in islice(left, size):
                    split_of[number] = split

    cases = [replace(case, split=split) for group, split in zip(groups, split_of, strict=True) for case in group]
    return replace(dataset, cases=tuple(sorted(cases, key=lambda case: case.line)))
