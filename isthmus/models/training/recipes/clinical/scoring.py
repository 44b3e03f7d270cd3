from isthmus.models.evidence.cohort import Outcome
from isthmus.models.results import Opinion
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import ask
from isthmus.models.tasks.clinical.opinion import CLINICAL_TASK, judge
from isthmus.models.training.dataset import Case


def score_clinical_case(case: Case, model: Model) -> Outcome:
    labs = case.labs()
    answer = ask(CLINICAL_TASK, {CLINICAL_TASK: model}, labs.patient, lambda model: judge(labs, model.bundle))
    if not isinstance(answer, Opinion):
        return Outcome(status="refused")
    return Outcome(status="ok", probabilities=list(answer.probabilities.values()))
