"""How the whole ultrasound pipeline did on one frame with a gland pattern or a subtype as its label."""

from isthmus.models.evidence.cohort import Outcome
from isthmus.models.runtime import Model
from isthmus.models.tasks.classifier.opinion import NothingFoundError, classify
from isthmus.models.training.dataset import Case
from isthmus.models.training.recipes.nodule.marks import read_case


def score_classified_case(case: Case, model: Model) -> Outcome:
    try:
        opinion = classify(read_case(case), model)
    except NothingFoundError:
        return Outcome(status="not_found")
    return Outcome(status="ok", probabilities=list(opinion.cohort_probabilities.values()))
