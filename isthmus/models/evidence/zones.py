"""Low, indeterminate and high: two edges on the cohort probability, so a site's prevalence cannot move them."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

Zone = Literal["low", "indeterminate", "high"]
ZONES: tuple[Zone, ...] = ("low", "indeterminate", "high")


class ZoneEdges(BaseModel):
    model_config = ConfigDict(frozen=True)

    low_below: float = Field(ge=0, le=1)
    high_from: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low_below > self.high_from:
            raise ValueError("The low zone must end before the high zone starts.")
        return self

    def zone_of(self, p_cohort: float) -> Zone:
        if p_cohort < self.low_below:
            return "low"
        return "high" if p_cohort >= self.high_from else "indeterminate"


def edge_sparing(positives: Sequence[float] | np.ndarray, *, share: float) -> float:
    """The highest edge that leaves, on average, at most `share` of *new* positive cases below it.

    A new case falls below the k-th lowest of n with chance k / (n + 1). With too few cases the edge is 0.
    """
    rank = int(share * (len(positives) + 1))
    return float(np.sort(positives)[rank - 1]) if rank else 0.0


def choose_zone_edges(
    cohorts: Sequence[tuple[np.ndarray, np.ndarray]],
    *,
    prior: float,
    positives_in_low: Sequence[float],
    negatives_in_high: Sequence[float],
) -> ZoneEdges:
    """Edges that keep every cohort of (is positive, probability) within its own two allowed shares."""
    low = min(
        edge_sparing(p[positive], share=share) for (positive, p), share in zip(cohorts, positives_in_low, strict=True)
    )
    high = max(
        1 - edge_sparing(1 - p[~positive], share=share)
        for (positive, p), share in zip(cohorts, negatives_in_high, strict=True)
    )
    # Where the classes lie far apart, those shares alone would call a case "high" that the model finds unlikely.
    return ZoneEdges(low_below=min(low, prior), high_from=max(high, prior))
