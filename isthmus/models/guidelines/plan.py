"""What ACR TI-RADS advises for a whole exam (Tessler et al. 2017): not every nodule that qualifies is biopsied."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from isthmus.models.guidelines.acr import LEVELS, SYSTEM, AcrAssessment
from isthmus.models.guidelines.systems import ADULTS_ONLY
from isthmus.models.results import Frozen

MOST_REPORTED = 4
MOST_BIOPSIED = 2


@dataclass(frozen=True, kw_only=True)
class Scored:
    number: int
    acr: AcrAssessment
    size_mm: float | None  # Confirmed.


class Plan(Frozen):
    """Nodules go by their numbers, the one with the most points first."""

    system: str = SYSTEM
    reported: list[int] = Field(description="The four with the most points, and any other that is to be biopsied")
    fna: list[int]
    follow_up: list[int]
    undecided: list[int] = Field(description="Those that lack a descriptor or a confirmed size")
    node_fna: bool = Field(description="A neck lymph node is suspicious")
    scintigraphy_first: bool = Field(description="TSH is low, and FNA of a nodule is advised")
    sentences: list[str] = Field(description="All of this in words, the most pressing first")


def plan_for(
    nodules: Sequence[Scored], *, suspicious_node: bool = False, low_tsh: bool = False, child: bool = False
) -> Plan:
    scored = [each for each in nodules if each.acr.points is not None]
    ranked = sorted(scored, key=lambda each: (each.acr.points, each.size_mm or 0), reverse=True)
    fna = [each for each in ranked if each.acr.advice == "fna"][:MOST_BIOPSIED]
    reported = [each for place, each in enumerate(ranked) if place < MOST_REPORTED or each in fna]
    wanting = [each for each in ranked if each.acr.advice in ("fna", "follow_up") and each not in fna]
    followed = [each for each in wanting if each in reported]
    undecided = [each for each in nodules if each.acr.advice is None]

    sentences = ["FNA of the suspicious lymph node, whatever the nodules score."] * suspicious_node
    if child:
        sentences.append(ADULTS_ONLY)
    else:
        if low_tsh and fna:
            sentences.append("TSH is low: scintigraphy first, and FNA of a nodule only if it is not hot.")
        sentences += [f"FNA of {_named(each)}." for each in fna]
        sentences += [_follow(each) for each in followed]
        sentences += [_left_out(each) for each in wanting if each not in reported]
        sentences += [f"No FNA or follow-up for {_named(each)}." for each in ranked if each.acr.advice == "none"]
        sentences += [_lacking(each) for each in undecided]
    return Plan(
        reported=[each.number for each in reported],
        fna=[each.number for each in fna],
        follow_up=[each.number for each in followed],
        undecided=[each.number for each in undecided],
        node_fna=suspicious_node,
        scintigraphy_first=low_tsh and bool(fna),
        sentences=sentences,
    )


def _named(nodule: Scored) -> str:
    return f"nodule {nodule.number} ({nodule.acr.category}, {nodule.size_mm} mm)"


def _follow(nodule: Scored) -> str:
    sentence = f"Follow up {_named(nodule)} {LEVELS[nodule.acr.level or 0].follow_up}."
    if nodule.acr.advice == "fna":
        sentence += " It meets its FNA size, but ACR biopsies at most two nodules."
    return sentence


def _left_out(nodule: Scored) -> str:
    return f"ACR follows at most four nodules, which leaves out {_named(nodule)}."


def _lacking(nodule: Scored) -> str:
    lacks = ["its descriptors are incomplete"] * bool(nodule.acr.missing)
    lacks += ["its largest diameter is not confirmed"] * (nodule.size_mm is None)
    return f"No advice for nodule {nodule.number}: {' and '.join(lacks)}."
