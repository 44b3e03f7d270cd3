"""Each version's first opinions against the outcomes that came later, over all time: outcomes take weeks."""

from collections import Counter, defaultdict
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.cases.tables import Input
from isthmus.app.monitoring.observing import SCORE_STEPS
from isthmus.app.monitoring.tables import ObservedAnswer as Answer
from isthmus.app.nodules.tables import Nodule
from isthmus.app.outcomes.proofs import LABELLERS, SiteOutcomes
from isthmus.app.outcomes.tables import Outcome
from isthmus.app.own_reads.hiding import counted_in_totals
from isthmus.app.registry.versions import bundle_of
from isthmus.app.site import Site
from isthmus.models.evidence.metrics import RESAMPLES, Ranking, auc_estimate, proportion
from isthmus.models.evidence.summary import Estimate
from isthmus.models.evidence.zones import ZONES

BIOPSY_BIAS = (
    "Outcomes exist mostly for biopsied nodules, which looked more suspicious than the rest. That biases these "
    "figures: sensitivity tends to look higher and specificity lower than over all nodules, and a cancer that nobody "
    "biopsied is never counted as missed."
)
FEWEST_FOR_AUC = 5  # Of each class.
POSITIVE_LABELS = {"malignant", "papillary"}

Place = Literal["low", "indeterminate", "high", "no_opinion"]
PLACES: tuple[Place, ...] = (*ZONES, "no_opinion")
Highest = tuple[int, int]  # Score and zone, each -1 without an opinion.


class Performance(BaseModel):
    task: str
    model: str
    positives: dict[Place, int] = Field(description="Cases with a proven cancer, by zone")
    negatives: dict[Place, int]
    auc: Estimate | None = Field(description="A case without an opinion counts at the prior; null with too few cases")
    sensitivity: Estimate | None = Field(description="Of the cancers, the share in the indeterminate or high zone")
    specificity: Estimate | None = Field(description="Of the others, the share in the low zone")


def _auc(scores_by_class: list[list[int]]) -> Estimate | None:
    """The negatives first. Resamples draw counts of each score, so their cost does not grow with the cases."""
    if (rarest := min(map(len, scores_by_class))) < FEWEST_FOR_AUC:
        return None
    rng, tallies = np.random.default_rng(0), [np.unique(each, return_counts=True) for each in scores_by_class]
    weights = [np.vstack([n, rng.multinomial(n.sum(), n / n.sum(), RESAMPLES)]) for _, n in tallies]
    positive = np.repeat([False, True], [len(scores) for scores, _ in tallies])
    ranking = Ranking.of(positive, np.concatenate([scores for scores, _ in tallies]), np.hstack(weights))
    return auc_estimate(ranking.auc, rarest_class=rarest)


def _performance(task: str, model: str, prior: float, cases: dict[tuple[str, bool], Highest]) -> Performance:
    by_class = [[each for (_, positive), each in cases.items() if positive == side] for side in (False, True)]
    negatives, positives = (Counter(PLACES[zone] for _, zone in each) for each in by_class)
    at_prior = round(prior * SCORE_STEPS)
    flagged = positives["indeterminate"] + positives["high"]
    return Performance(
        task=task,
        model=model,
        positives={place: positives[place] for place in PLACES},
        negatives={place: negatives[place] for place in PLACES},
        auc=_auc([[at_prior if score < 0 else score for score, _ in each] for each in by_class]),
        sensitivity=proportion(flagged, positives.total()) if positives else None,
        specificity=proportion(negatives["low"], negatives.total()) if negatives else None,
    )


def performance(site: Site, session: Session, fewest_shown: int) -> list[Performance]:
    """A case counts once for each class that it has a proven nodule of, with the highest score of those files."""
    with_outcome = select(Input.id).where(Input.case_id.in_(select(Nodule.case_id).join(Outcome)))
    answers = select(Answer.task, Answer.input_id, Answer.model, Answer.score, Answer.zone)
    answers = answers.where(counted_in_totals(session, Answer.case_id))
    by_task: dict[str, dict[int, tuple[str, Highest]]] = defaultdict(dict)
    for task, input_id, model, score, zone in session.execute(answers.where(Answer.input_id.in_(with_outcome))):
        by_task[task][input_id] = model, (-1 if score is None else score, -1 if zone is None else zone)

    found, outcomes = [], SiteOutcomes(session)
    for task in filter(by_task.get, LABELLERS):
        by_model: dict[str, dict[tuple[str, bool], Highest]] = defaultdict(dict)
        for proof in outcomes.proofs_for(task):
            if proof.label and proof.input_id in by_task[task]:
                (model, highest), key = by_task[task][proof.input_id], (proof.case_id, proof.label in POSITIVE_LABELS)
                by_model[model][key] = max(highest, by_model[model].get(key, highest))
        for model, cases in sorted(by_model.items()):
            prior = bundle_of(site, model).manifest.cohort_prevalence
            if prior and len(cases) >= fewest_shown:
                found.append(_performance(task, model, prior, cases))
    return found
