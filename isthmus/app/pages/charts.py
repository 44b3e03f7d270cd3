"""The geometry of the charts in `templates/parts/charts.html`, in SVG units with y downwards."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from isthmus.models.evidence.decision import DecisionCurve
from isthmus.models.evidence.prevalence import shift_prevalence
from isthmus.models.evidence.summary import PrecisionBand, RocBand, RocCurve
from isthmus.models.evidence.zones import ZONES, Zone, ZoneEdges

# The side of the square in which both axes run from 0 to 1.
SIDE = 200
# How far, in log odds, the outer zones of a scale reach beyond their edge.
OUTER_ZONE_SPAN = 3.0


def place(x: float, y: float) -> tuple[float, float]:
    return round(x * SIDE, 1), round((1 - y) * SIDE, 1)


def line(xs: Iterable[float], ys: Iterable[float]) -> str:
    places = (place(x, y) for x, y in zip(xs, ys, strict=True))
    return " ".join(f"{x:g},{y:g}" for (x, y), _ in groupby(places))


def roc_line(curve: RocCurve) -> str:
    return line([0, *curve.false_positive_rate], [0, *curve.true_positive_rate])


def band_outline(band: RocBand) -> str:
    rates = band.false_positive_rate
    return line([*rates, *reversed(rates)], [*band.high, *reversed(band.low)])


def precision_outline(band: PrecisionBand) -> str:
    return line([*band.recall, *reversed(band.recall)], [*band.high, *reversed(band.low)])


def benefit_line(curve: DecisionCurve, net_benefits: Iterable[float]) -> str:
    """As a share of the greatest possible net benefit, which is the prevalence."""
    return line(curve.thresholds, (each / curve.prevalence for each in net_benefits))


@dataclass(frozen=True)
class ZoneScale:
    """The three zones as equal thirds of a bar, in log odds within each."""

    edges: ZoneEdges
    cohort_prevalence: float
    prevalence: float

    def edge_at_site(self, name: str) -> float:
        return shift_prevalence(getattr(self.edges, name), old=self.cohort_prevalence, new=self.prevalence)

    def share_of_bar(self, p_cohort: float, zone: Zone) -> float:
        """From 0 at the left end to 1 at the right. Always clearly inside the zone's own third."""
        low, high = _log_odds(self.edges.low_below), _log_odds(self.edges.high_from)
        third = ZONES.index(zone)
        start, end = (low - OUTER_ZONE_SPAN, low, high, high + OUTER_ZONE_SPAN)[third : third + 2]
        within = (_log_odds(p_cohort) - start) / (end - start) if end > start else 0.5
        return (third + min(max(within, 0.05), 0.95)) / 3


def _log_odds(p: float) -> float:
    p = min(max(p, 1e-9), 1 - 1e-9)
    return math.log(p / (1 - p))
