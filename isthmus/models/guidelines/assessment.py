"""What every system answers, and the size rule that they all apply in their own way."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from isthmus.models.results import Frozen

Advice = Literal["none", "follow_up", "consider_fna", "fna"]
Suspicion = Literal["low", "intermediate", "high"]

UNCLASSIFIABLE = "unclassifiable"


class Assessment(Frozen):
    system: str = Field(description="Its name and year. Categories do not carry over between systems")
    category: str | None = Field(None, description="Null while a descriptor is missing")
    title: str | None = Field(None, description="The category in the system's words")
    suspicion: Suspicion | None = Field(None, description="A coarse scale, used only to compare with a model's zone")
    risk: str | None = Field(None, description="The risk of malignancy that the guideline states")
    advice: Advice | None = Field(None, description="Null without a category or a size")
    rule: str | None = Field(None, description="The category's size thresholds")
    follow_up: str | None = Field(None, description="When to scan again if no FNA is done")
    missing: list[str] = Field([], description="The descriptors that it still needs")
    notes: list[str] = Field([], description="Warnings, and what was assumed")

    @property
    def name(self) -> str:
        return self.system.rpartition(" ")[0]


@dataclass(frozen=True)
class Threshold:
    advice: Advice
    mm: float
    inclusive: bool

    def is_met_by(self, size_mm: float) -> bool:
        return size_mm >= self.mm if self.inclusive else size_mm > self.mm

    def __str__(self) -> str:
        action = {"fna": "FNA", "consider_fna": "consider FNA", "follow_up": "follow up"}[self.advice]
        return f"{action} {'≥' if self.inclusive else '>'} {self.mm:g} mm" if self.mm else f"else {action}"


def at_least(mm: float, advice: Advice) -> Threshold:
    return Threshold(advice, mm, inclusive=True)


def more_than(mm: float, advice: Advice) -> Threshold:
    return Threshold(advice, mm, inclusive=False)


def otherwise(advice: Advice) -> Threshold:
    return more_than(0, advice)


@dataclass(frozen=True)
class Category:
    """One row of a guideline's table. The first threshold that a size meets gives the advice."""

    category: str
    title: str
    suspicion: Suspicion
    risk: str
    thresholds: tuple[Threshold, ...] = ()
    follow_up: str | None = None

    def advice_at(self, size_mm: float) -> Advice:
        return next((each.advice for each in self.thresholds if each.is_met_by(size_mm)), "none")

    def fields_at(self, size_mm: float | None) -> dict[str, Any]:
        advice = None if size_mm is None else self.advice_at(size_mm)
        return {
            "category": self.category,
            "title": self.title,
            "suspicion": self.suspicion,
            "risk": self.risk,
            "advice": advice,
            "rule": "; ".join(map(str, self.thresholds)) or "no FNA at any size",
            "follow_up": self.follow_up if advice in ("follow_up", "consider_fna") else None,
        }


def unclassifiable(system: str, why: str) -> Assessment:
    """Never a fall back to a low category."""
    notes = [f"{why} This system gives no advice for it; go by the others."]
    return Assessment(system=system, category=UNCLASSIFIABLE, title="fits no pattern", notes=notes)
