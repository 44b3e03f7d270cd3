"""Leaves duplicates out, and gives every other row a split that no patient or picture crosses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from isthmus.models.training.curation.checking import Entry
from isthmus.models.training.curation.likeness import alike_groups
from isthmus.models.training.dataset import About, Case, Dataset
from isthmus.models.training.listing import SPLITS
from isthmus.models.training.splits import complete_splits, patient_groups

# "keep": a row without a split trains, unless none has one. "extend": it gets one drawn. "draw": all do.
Splitting = Literal["keep", "extend", "draw"]


def _linked(entries: Sequence[Entry], splitting: Splitting) -> list[Case]:
    links: dict[int, list[str]] = {each.row.line: [each.content] if each.content else [] for each in entries}
    looks = {each.row.line: each.look for each in entries if each.look is not None}
    for line, group in zip(looks, alike_groups(np.array(list(looks.values()))), strict=True):
        links[line].append(f"look {group}")
    cases = [each.case for each in entries if each.case]
    return [replace(c, links=tuple(links[c.line]), split=None if splitting == "draw" else c.split) for c in cases]


def _leave_out_repeats(entries: Sequence[Entry]) -> None:
    by_content = defaultdict(list)
    for entry in entries:
        if entry.content and entry.case:
            by_content[entry.content].append((entry, entry.case.label))
    for (first, label), *repeats in by_content.values():
        rival = next((entry for entry, own in repeats if own != label), None)
        for entry, own in repeats:
            entry.verdict, entry.note = "duplicate", f"It repeats line {first.row.line}."
            if rival:
                entry.verdict, entry.note = "conflict", _two_labels(first if own != label else rival)
        if rival:
            first.verdict, first.note = "conflict", _two_labels(rival)


def _two_labels(other: Entry) -> str:
    return f"Line {other.row.line} gives the same picture another label."


def _on_one_side(group: Sequence[Case], by_line: dict[int, Entry]) -> list[Case]:
    """Where the given splits part a patient, the held-out rows give way: they would flatter the evidence."""
    given = [case for case in group if case.split]
    first = min(given, key=lambda case: SPLITS.index(case.split), default=None)
    for case in given:
        if first and case.split != first.split and (entry := by_line[case.line]).verdict == "kept":
            entry.moved = True
            entry.note = (
                f"Moved from {case.split} to {first.split}, where line {first.line} has the same patient "
                "or nearly the same picture."
            )
    # The patient of a duplicate that is left out still joins those around it.
    split = first.split if first else None
    return [replace(case, split=split, links=(f"group {group[0].line}",)) for case in group]


def freeze(entries: Sequence[Entry], splitting: Splitting, test_share: float) -> None:
    readable = [each for each in entries if each.case]
    if not readable:
        return
    by_line = {each.row.line: each for each in readable}
    groups = patient_groups(_linked(readable, splitting))
    _leave_out_repeats(readable)
    kept = [case for group in groups for case in _on_one_side(group, by_line) if by_line[case.line].verdict == "kept"]
    settled = [case for case in kept if case.split and splitting == "extend"]
    if to_draw := tuple(case for case in kept if not (case.split and splitting == "extend")):
        settled += complete_splits(Dataset("", to_draw, About()), test_share=test_share).cases
    for case in settled:
        by_line[case.line].case = case
