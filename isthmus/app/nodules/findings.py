"""Lay the stored views over the findings of a case's current results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from isthmus.app.cases.views import CaseView, InputView
from isthmus.app.jobs.tables import UNFINISHED
from isthmus.app.nodules.tables import Nodule, View
from isthmus.models import results
from isthmus.models.geometry import Box
from isthmus.models.results import UltrasoundResult
from isthmus.models.tasks.nodule.views import pair_up, tracks


@dataclass
class Sighting:
    """The findings of one view, or of what could become one."""

    input: InputView
    file: int  # From 1.
    indices: list[int] = field(default_factory=list)  # In the result's `nodules`.
    view: View | None = None

    @property
    def result(self) -> UltrasoundResult:
        assert isinstance(self.input.result, UltrasoundResult)
        return self.input.result

    @property
    def findings(self) -> list[results.Nodule]:
        return [self.result.nodules[index] for index in self.indices]

    @property
    def largest(self) -> results.Nodule:
        return max(self.findings, key=lambda finding: finding.box.area)

    def marks(self) -> list[dict[str, Any]]:
        return [each.model_dump(mode="json", include={"frame", "pane", "box"}) for each in self.findings]


@dataclass
class Grouping:
    by_nodule: dict[int, list[Sighting]]  # By number, in the order of its views.
    loose: list[Sighting]  # In no nodule.


def group(case: CaseView, nodules: Sequence[Nodule]) -> Grouping:
    inputs = {each.id: (each, file) for file, each in enumerate(case.inputs, start=1)}
    by_nodule = {
        nodule.number: [Sighting(*inputs[view.input_id], view=view) for view in nodule.views] for nodule in nodules
    }
    by_input = defaultdict(list)
    for sighting in (each for sightings in by_nodule.values() for each in sightings):
        by_input[sighting.input.id].append(sighting)
    loose = []
    for each, file in inputs.values():
        if isinstance(each.result, UltrasoundResult):
            taken = _match(each.result, by_input[each.id])
            free = ([index for index in track if index not in taken] for track in tracks(each.result))
            loose += [Sighting(each, file, indices) for indices in free if indices]
    return Grouping(by_nodule, loose)


def _match(result: UltrasoundResult, sightings: Sequence[Sighting]) -> set[int]:
    """Give each mark the finding that lies where it does."""
    taken = set()
    for frame in result.judged_frames:
        here = [index for index, each in enumerate(result.nodules) if each.frame == frame.index]
        marks = [
            (each, Box(*mark["box"]))
            for each in sightings
            for mark in (each.view.marks if each.view else ())
            if mark["frame"] == frame.index
        ]
        for mark, place in pair_up([box for _, box in marks], [result.nodules[i].box for i in here]).items():
            marks[mark][0].indices.append(here[place])
            taken.add(here[place])
    return taken


def proposal(case: CaseView) -> Nodule | None:
    """A case's only finding is its nodule 1. Whether two findings show one nodule is for the physician to say."""
    loose = [] if case.status in UNFINISHED else group(case, []).loose
    if len(loose) != 1:
        return None
    view = View(input_id=loose[0].input.id, marks=loose[0].marks())
    return Nodule(case_id=case.id, number=1, descriptors={}, views=[view], outcomes=[])
