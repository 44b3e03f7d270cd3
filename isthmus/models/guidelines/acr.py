"""ACR TI-RADS: Tessler et al., J Am Coll Radiol 2017;14:587. Its thresholds mean "at least"."""

from pydantic import Field

from isthmus.models.guidelines.assessment import Assessment, Category, at_least
from isthmus.models.guidelines.descriptors import Descriptors

SYSTEM = "ACR TI-RADS 2017"

POINTS = {
    "composition": {"cystic": 0, "spongiform": 0, "mixed": 1, "solid": 2, "undetermined": 2},
    "echogenicity": {
        "anechoic": 0,
        "hyperechoic": 1,
        "isoechoic": 1,
        "hypoechoic": 2,
        "very_hypoechoic": 3,
        "undetermined": 1,
    },
    "shape": {"wider_than_tall": 0, "taller_than_wide": 3},
    "margin": {"smooth": 0, "ill_defined": 0, "lobulated": 2, "irregular": 2, "extrathyroidal": 3, "undetermined": 0},
    "foci": {"comet_tail": 0, "macrocalcification": 1, "rim": 2, "punctate": 3},
}
LEAST_POINTS = {5: 7, 4: 4, 3: 3, 2: 1, 1: 0}  # By level. No consistent descriptors add up to 1.
FOLLOW_UP_YEARS = {3: (1, 3, 5), 4: (1, 2, 3, 5), 5: (1, 2, 3, 4, 5)}


def _sized(level: int, title: str, risk: str, *, fna_mm: float, follow_mm: float) -> Category:
    *first, last = FOLLOW_UP_YEARS[level]
    return Category(
        f"TR{level}",
        title,
        "high" if level == 5 else "intermediate" if level == 4 else "low",
        risk,
        (at_least(fna_mm, "fna"), at_least(follow_mm, "follow_up")),
        f"at {', '.join(map(str, first))} and {last} years",
    )


LEVELS = {
    1: Category("TR1", "benign", "low", "under 2%"),
    2: Category("TR2", "not suspicious", "low", "under 2%"),
    3: _sized(3, "mildly suspicious", "about 5%", fna_mm=25, follow_mm=15),
    4: _sized(4, "moderately suspicious", "5–20%", fna_mm=15, follow_mm=10),
    5: _sized(5, "highly suspicious", "20% or more", fna_mm=10, follow_mm=5),
}


class AcrAssessment(Assessment):
    points: int | None = None
    level: int | None = Field(None, description="1 to 5")
    points_by_group: dict[str, int] = Field({}, description="Each group that counts")


def _points_by_group(nodule: Descriptors) -> dict[str, int]:
    points = {group: POINTS[group][getattr(nodule, group)] for group in POINTS if group != "foci"}
    return points | {"foci": sum(POINTS["foci"][focus] for focus in nodule.foci or ())}


def assess(nodule: Descriptors, size_mm: float | None) -> AcrAssessment:
    notes = []
    if nodule.composition in ("cystic", "spongiform"):
        by_group = {"composition": 0}  # The other groups are not added.
        calcified = set(nodule.foci or ()) - {"comet_tail"}
        if nodule.has_suspicious_feature or calcified or nodule.echogenicity == "very_hypoechoic":
            notes.append(
                f"A {nodule.composition} nodule scores 0 whatever else is entered, yet this one has a suspicious "
                "descriptor. Check its composition."
            )
    elif missing := nodule.missing():
        return AcrAssessment(system=SYSTEM, missing=missing)
    else:
        by_group = _points_by_group(nodule)
    points = sum(by_group.values())
    level = next(level for level, least in LEAST_POINTS.items() if points >= least)
    fields = LEVELS[level].fields_at(size_mm)
    if level == 5 and fields["advice"] == "follow_up":
        notes.append(
            "FNA of a TR5 nodule of 5 to 9 mm is a shared decision. Say whether it lies against the trachea or "
            "the tracheo-oesophageal groove."
        )
    return AcrAssessment(system=SYSTEM, points=points, level=level, points_by_group=by_group, notes=notes, **fields)
