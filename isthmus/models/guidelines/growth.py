"""Significant growth, and when to scan again. ACR TI-RADS: Tessler et al., J Am Coll Radiol 2017;14:587."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction

from pydantic import Field

from isthmus.models.guidelines.acr import FOLLOW_UP_YEARS
from isthmus.models.guidelines.sizes import Diameters
from isthmus.models.results import Frozen

LEAST_RATIO, LEAST_MM, LEAST_DIAMETERS = Fraction(6, 5), 2, 2
LEAST_VOLUME_RATIO = Fraction(3, 2)
EARLY = timedelta(days=91)  # A scan that comes this much before its date counts as that scan. ACR gives no margin.


class Growth(Frozen):
    significant: bool | None = Field(description="Null where a missing diameter leaves it open")
    grown_diameters: int = Field(description="How many grew by at least 20% and at least 2 mm")
    volume_percent: int | None = Field(description="The change, rounded so that it never crosses +50%")

    def __str__(self) -> str:
        if self.significant is None:
            return "growth cannot be judged without all three diameters in both exams"
        facts = [f"{self.grown_diameters} diameters up by at least 20% and 2 mm"] * (self.grown_diameters > 1)
        if self.volume_percent is not None:
            facts.append(f"volume {self.volume_percent:+d}%".replace("-", "−"))
        return f"{'' if self.significant else 'no '}significant growth ({'; '.join(facts)})"


def growth_between(earlier: Diameters, later: Diameters) -> Growth:
    """At least 20% and 2 mm in each of two diameters, or at least 50% in volume."""
    pairs = [(_exact(old), _exact(new)) for old, new in zip(earlier.all_mm, later.all_mm, strict=True) if old and new]
    grown = sum(new >= old * LEAST_RATIO and new - old >= LEAST_MM for old, new in pairs)
    if len(pairs) < 3:
        return Growth(significant=grown >= LEAST_DIAMETERS or None, grown_diameters=grown, volume_percent=None)
    ratio = math.prod(new / old for old, new in pairs)
    by_volume, percent = ratio >= LEAST_VOLUME_RATIO, round(100 * (ratio - 1))
    return Growth(
        significant=by_volume or grown >= LEAST_DIAMETERS,
        grown_diameters=grown,
        volume_percent=percent if by_volume else min(percent, 49),
    )


def _exact(mm: float) -> Fraction:
    """As it was typed. In floats, 9.2 − 7.2 falls short of 2."""
    return Fraction(f"{mm:.9g}")


@dataclass(frozen=True, kw_only=True)
class Scan:
    day: date
    level: int | None  # ACR's.
    size: Diameters  # Empty unless a physician confirmed it.
    of_concern: bool  # Its level and size called for follow-up or FNA.


class NextScan(Frozen):
    due_on: date | None = Field(description="Null where follow-up ends")
    reason: str


def next_scan(scans: Sequence[Scan]) -> NextScan | None:
    """From one nodule's scans, oldest first. None where ACR asks for no follow-up."""
    *earlier, last = scans
    if last.level not in FOLLOW_UP_YEARS:
        return None
    before = next((each.level for each in reversed(earlier) if each.level), last.level)
    if last.level > before:
        return NextScan(due_on=_years_after(last.day, 1), reason=f"the level rose from TR{before} to TR{last.level}")
    if not last.of_concern:
        return None
    followed = scans[next(place for place, each in enumerate(scans) if each.of_concern) :]
    for years in FOLLOW_UP_YEARS[last.level]:
        if (due_on := _years_after(followed[0].day, years)) - EARLY > last.day:
            return NextScan(due_on=due_on, reason=f"year {years} of the follow-up of a TR{last.level} nodule")
    # The newest scan that lies five years back, so that growth long ago does not keep a stable nodule in follow-up.
    start = max(place for place, each in enumerate(followed) if _years_after(each.day, 5) - EARLY <= last.day)
    verdicts = [growth_between(each.size, last.size).significant for each in followed[start:-1]]
    if any(verdicts):
        return NextScan(due_on=_years_after(last.day, 1), reason="it has grown, so follow-up goes on past five years")
    if verdicts[0] is None:
        return NextScan(due_on=_years_after(last.day, 1), reason="a missing size leaves five years' growth open")
    return NextScan(due_on=None, reason="five years without significant growth")


def _years_after(day: date, years: int) -> date:
    return day.replace(year=day.year + years, day=28 if (day.month, day.day) == (2, 29) else day.day)
