from isthmus.models.evidence.cohort import Outcome
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.results import Opinion
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import ask
from isthmus.models.tasks.clinical.opinion import CLINICAL_TASK, judge
from isthmus.models.training.dataset import LABELS, Case, DatasetError


def labs_of(case: Case) -> Labs:
    try:
        return read_columns(case.further, case.notation)
    except LabsError as error:
        raise DatasetError(f"Line {case.line} of {LABELS}: {error}") from error


def score_clinical_case(case: Case, model: Model) -> Outcome:
    labs = labs_of(case)
    answer = ask(CLINICAL_TASK, {CLINICAL_TASK: model}, labs.patient, lambda model: judge(labs, model.bundle))
    if not isinstance(answer, Opinion):
        return Outcome(status="refused")
    return Outcome(status="ok", probabilities=list(answer.probabilities.values()))
