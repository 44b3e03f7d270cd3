"""Which inputs the site's outcomes give a label to, for each task."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.cases.tables import Case, Input
from isthmus.app.nodules.tables import Nodule, View
from isthmus.app.outcomes.tables import Outcome
from isthmus.app.outcomes.views import truth_of
from isthmus.models.guidelines.outcomes import PATHOLOGY
from isthmus.models.inputs.source import ULTRASOUND
from isthmus.models.results import NODULE_TASK
from isthmus.models.tasks.catalogue import TASKS

NO_PROOF = "Its nodule's outcomes do not settle this question."
MIXED = "It may show several nodules, and not all of them have the same outcome."
UNLINKED = "The nodule is marked in no file, so it is not known which one shows it."

# A case on hold may be another patient's, or has been split into cases of their own.
_CASES = (
    select(Nodule.case_id)
    .join(Outcome)
    .join(Case)
    .where(Outcome.withdrawn_at.is_(None), ~Case.simulated, Case.hold.is_(None))
)
_NODULES = select(Nodule.case_id, Nodule.id).where(Nodule.case_id.in_(_CASES)).order_by(Nodule.id)
_VIEWS = select(View.input_id, View.nodule_id).join(Nodule).where(Nodule.case_id.in_(_CASES))
_INPUTS = select(Input.kind, Input.case_id, Input.id).where(Input.case_id.in_(_CASES)).order_by(Input.id)
_OUTCOMES = select(*Outcome.__table__.columns).where(Outcome.withdrawn_at.is_(None))


@dataclass(frozen=True, kw_only=True)
class Proof:
    case_id: str
    input_id: int | None
    label: str | None
    problem: str | None = None  # Why there is no label.
    nodule_id: int | None = None  # One that the label is of.


def _diagnosis(outcomes: Sequence[Outcome]) -> set[str]:
    """Only pathology tells one kind of tumour from another."""
    return {each.result for each in outcomes if each.kind == "pathology"} if truth_of(outcomes) else set()


def _subtype(outcomes: Sequence[Outcome]) -> str | None:
    named = [PATHOLOGY[key] for key in _diagnosis(outcomes) - {"malignant"}]
    return named[0].name if len(named) == 1 and named[0].truth == "malignant" else None


def _papillary(outcomes: Sequence[Outcome]) -> str | None:
    found = _diagnosis(outcomes)
    return "papillary" if "papillary" in found else "other" if found else None


LABELLERS: Mapping[str, Callable[[Sequence[Outcome]], str | None]] = {
    NODULE_TASK: truth_of,
    "subtype": _subtype,
    "clinical_risk": truth_of,
    "mri_malignancy": truth_of,
    "histology": _papillary,
    "fusion": _papillary,
}


def _grouped(pairs: Iterable[Sequence[Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _proof(case_id: str, input_id: int, labels: Mapping[int, str | None], task: str) -> Proof:
    """`labels` are those of the nodules that the input may show."""
    found = set(labels.values())
    if task == NODULE_TASK and "malignant" in found:
        found = {"malignant"}
    if len(found) > 1 or not (label := found.pop()):
        problem = MIXED if any(labels.values()) else NO_PROOF
        return Proof(case_id=case_id, input_id=input_id, label=None, problem=problem)
    nodule_id = next(each for each in labels if labels[each] == label)
    return Proof(case_id=case_id, input_id=input_id, label=label, nodule_id=nodule_id)


class SiteOutcomes:
    """The cases that have an outcome, as they stood when this was made."""

    def __init__(self, session: Session) -> None:
        self._outcomes = _grouped((each.nodule_id, each) for each in session.execute(_OUTCOMES))
        self._nodules = _grouped(session.execute(_NODULES))
        self._shown = _grouped(session.execute(_VIEWS))
        self._inputs = _grouped(((each.kind, each.case_id), each.id) for each in session.execute(_INPUTS))

    def _nodules_by_input(self, kind: str, case_id: str) -> dict[int, list[int]]:
        inputs = self._inputs[kind, case_id]
        # A lone ultrasound file shows the case's nodule, also where the finder missed it or refused the file.
        if kind != ULTRASOUND or (len(inputs) == 1 and not self._shown[inputs[0]]):
            return dict.fromkeys(inputs, self._nodules[case_id])
        return {each: self._shown[each] for each in inputs}

    def proofs_for(self, task: str) -> Iterator[Proof]:
        """An input is labelled where all the nodules that it may show agree, since a model judges it whole.

        An ultrasound file's opinion is that of its most suspicious nodule, so there one cancer decides.
        """
        label_of, outcomes = LABELLERS[task], self._outcomes
        for case_id, nodules in self._nodules.items():
            if not (by_input := self._nodules_by_input(TASKS[task].kind, case_id)):
                continue
            labels = {each: label_of(outcomes[each]) for each in nodules}
            for input_id, own in by_input.items():
                if any(outcomes[each] for each in own):
                    yield _proof(case_id, input_id, {each: labels.get(each) for each in own}, task)
            if any(outcomes[each] for each in set(nodules).difference(*by_input.values())):
                yield Proof(case_id=case_id, input_id=None, label=None, problem=UNLINKED)
