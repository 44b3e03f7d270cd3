"""Physicians' own reads beside the opinion that the models held at that moment."""

from typing import get_args

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from isthmus.app.cases.tables import Case
from isthmus.app.monitoring.period import REAL_CASE, Period
from isthmus.app.own_reads.tables import OwnRead, Suspicion
from isthmus.models.evidence.metrics import proportion
from isthmus.models.evidence.summary import Estimate

SUSPICIONS: tuple[Suspicion, ...] = get_args(Suspicion)


class Agreement(BaseModel):
    blind: bool = Field(description="The readers could not have seen the model's opinion")
    reads: int
    agreed: Estimate
    kappa: float | None = Field(description="Cohen's; null where both sides always said one and the same")
    counts: dict[Suspicion, dict[Suspicion, int]] = Field(description="By the physician's read, then the model's")


def _agreement(blind: bool, counts: np.ndarray) -> Agreement:
    reads, agreed = int(counts.sum()), int(counts.trace())
    by_chance = float(counts.sum(axis=0) @ counts.sum(axis=1)) / reads**2
    rows = (dict(zip(SUSPICIONS, row, strict=True)) for row in counts.tolist())
    return Agreement(
        blind=blind,
        reads=reads,
        agreed=proportion(agreed, reads),
        kappa=(agreed / reads - by_chance) / (1 - by_chance) if by_chance < 1 else None,
        counts=dict(zip(SUSPICIONS, rows, strict=True)),
    )


def agreement(session: Session, period: Period) -> list[Agreement]:
    """Only a reader's first read of a case counts, since by the second they have seen the opinion."""
    first_reads = select(func.min(OwnRead.id)).group_by(OwnRead.case_id, OwnRead.reader_id)
    columns = OwnRead.blind, OwnRead.suspicion, OwnRead.model_suspicion
    query = select(*columns, func.count()).join(Case).where(OwnRead.id.in_(first_reads), REAL_CASE)
    query = query.where(OwnRead.created_at >= period.start, OwnRead.model_suspicion.is_not(None))
    tables = {blind: np.zeros((len(SUSPICIONS),) * 2, int) for blind in (True, False)}
    for blind, physician, model, reads in session.execute(query.group_by(*columns)):
        tables[blind][SUSPICIONS.index(physician), SUSPICIONS.index(model)] = reads
    return [_agreement(blind, each) for blind, each in tables.items() if each.sum() >= max(period.fewest_shown, 1)]
