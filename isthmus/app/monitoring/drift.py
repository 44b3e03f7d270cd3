"""Each scanner's recent scores beside its earlier ones. A case counts once, with its highest score."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from isthmus.app.monitoring.observing import SCORE_STEPS
from isthmus.app.monitoring.period import Period, observed_since
from isthmus.app.monitoring.tables import ObservedAnswer as Answer
from isthmus.app.own_reads.hiding import counted_in_totals
from isthmus.models.evidence.drift import FEWEST_CASES, Drift, drift_between
from isthmus.models.evidence.zones import ZONES, Zone

EARLIER_DAYS = 180
BINS = 10


class Scores(BaseModel):
    cases: int = Field(description="Those with an opinion")
    median: float | None = Field(description="At the training cohort's prevalence")
    zones: dict[Zone, int]
    histogram: list[int] = Field(description="Cases in each tenth of the scale")


class ScannerDrift(BaseModel):
    task: str
    model: str
    scanner: str | None = Field(description="Null for inputs that name none")
    recent: Scores
    earlier: Scores
    compared_with: Literal["itself", "all_scanners"] = Field(description="A new scanner has no past of its own")
    drift: Drift
    distance: float | None = Field(description="Kolmogorov-Smirnov's, from 0 to 1")


@dataclass
class _Tally:
    by_score: np.ndarray = field(default_factory=lambda: np.zeros(SCORE_STEPS + 1, int))
    by_zone: dict[Zone, int] = field(default_factory=lambda: dict.fromkeys(ZONES, 0))

    def add(self, score: int, zone: int | None, cases: int) -> None:
        self.by_score[score] += cases
        if zone is not None:
            self.by_zone[ZONES[zone]] += cases

    def scores(self) -> Scores:
        every = np.repeat(np.arange(SCORE_STEPS + 1), self.by_score)
        return Scores(
            cases=len(every),
            median=np.median(every) / SCORE_STEPS if len(every) else None,
            zones=self.by_zone,
            histogram=np.histogram(every, BINS, (0, SCORE_STEPS))[0].tolist(),
        )


def score_drift(session: Session, period: Period) -> list[ScannerDrift]:
    """The busiest scanners first. Versions are never compared with each other: each has its own scale."""
    series = Answer.task, Answer.model, Answer.scanner
    highest = func.max(Answer.score).label("score"), func.max(Answer.zone).label("zone")
    cases = (
        select(*series, *highest, (func.min(Answer.day) >= period.first_day).label("is_recent"))
        .where(observed_since(Answer, period.first_day - timedelta(EARLIER_DAYS)), Answer.score.is_not(None))
        .where(counted_in_totals(session, Answer.case_id))
        .group_by(Answer.case_id, *series)
        .subquery()
    )
    recent, earlier, everywhere = (defaultdict[tuple, _Tally](_Tally) for _ in range(3))
    for row in session.execute(select(*cases.c, func.count().label("cases")).group_by(*cases.c)):
        own = row.task, row.model, row.scanner
        for tally in [recent[own]] if row.is_recent else [earlier[own], everywhere[row.task, row.model]]:
            tally.add(row.score, row.zone, row.cases)

    found = []
    for (task, model, scanner), tally in recent.items():
        has_past = earlier[task, model, scanner].by_score.sum() >= FEWEST_CASES
        before = earlier[task, model, scanner] if has_past else everywhere[task, model]
        drift, distance = drift_between(before.by_score, tally.by_score)
        shown = (each if each.by_score.sum() >= period.fewest_shown else _Tally() for each in (tally, before))
        found.append(
            ScannerDrift(
                task=task,
                model=model,
                scanner=scanner,
                recent=next(shown).scores(),
                earlier=next(shown).scores(),
                compared_with="itself" if has_past else "all_scanners",
                drift=drift,
                distance=distance,
            )
        )
    return sorted((each for each in found if each.recent.cases), key=lambda each: -each.recent.cases)
