"""Observations come singly, twice and out of order. This says what each changes in a case's lab values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from isthmus.models.inputs.labs.catalogue import TESTS
from isthmus.models.inputs.labs.fhir.observations import Observed, Result
from isthmus.models.inputs.labs.values import Labs

Outcome = Literal["taken", "withdrawn", "unchanged"]


@dataclass(frozen=True, kw_only=True)
class Merge:
    labs: Labs
    changes_values: bool
    sources: Mapping[str, Result]  # By test, the result that was last taken or withdrawn.
    outcomes: Sequence[tuple[Observed, Outcome]]


def merge(before: Labs, earlier: Mapping[str, Result], observed: Sequence[Observed]) -> Merge:
    """`earlier` is the last merge's `sources`. What a physician has typed since gives way only to a newer result."""
    tests, sources, labs = dict(before.tests), dict(earlier), before
    outcomes: dict[str, Outcome] = {}
    for each in sorted(observed, key=lambda each: (each.result.is_withdrawn, each.result.order), reverse=True):
        new, held = each.result, sources.get(each.result.test)
        outcomes[each.place] = "unchanged"
        if new.is_withdrawn:
            if held and not held.is_withdrawn and new.is_of_same_observation(held):
                if tests.get(new.test) == held.value:
                    del tests[new.test]
                sources[new.test], outcomes[each.place] = held.model_copy(update={"status": new.status}), "withdrawn"
        elif new.value and _supersedes(new, held):
            tests[new.test], sources[new.test], outcomes[each.place] = new.value, new, "taken"
            patient = each.subject.identity
            age_years = patient.age_years if labs.age_years is None else labs.age_years
            labs = labs.model_copy(update={"age_years": age_years, "sex": labs.sex or patient.sex})
    labs = labs.model_copy(update={"tests": {key: tests[key] for key in TESTS if key in tests}})
    return Merge(
        labs=labs,
        changes_values=labs != before,
        sources=sources,
        outcomes=[(each, outcomes[each.place]) for each in observed],
    )


def _supersedes(new: Result, held: Result | None) -> bool:
    if not held:
        return True
    if held.is_withdrawn:
        return not (new.is_of_same_observation(held) and new.value == held.value)
    # Where nothing puts two in order, the one that arrives later counts.
    return new.order > held.order or (new.order == held.order and new.value != held.value)
