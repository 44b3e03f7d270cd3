"""The four systems side by side, and beside a model's opinion."""

from isthmus.models.evidence.zones import Zone
from isthmus.models.guidelines import acr, ata, eu, korean
from isthmus.models.guidelines.assessment import Assessment
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.results import Frozen

ADULTS_ONLY = (
    "The patient is under 18, and these guidelines are for adults. Their risks and size thresholds do not hold "
    "for a child, so none is given; follow a paediatric guideline."
)


class Assessments(Frozen):
    acr: acr.AcrAssessment
    eu: Assessment
    k: Assessment
    ata: Assessment

    def each(self) -> list[Assessment]:
        return [self.acr, self.eu, self.k, self.ata]

    def notes(self) -> dict[str, list[str]]:
        """Each once, with the names of the systems that it belongs to."""
        names: dict[str, list[str]] = {}
        for each in self.each():
            for note in each.notes:
                names.setdefault(note, []).append(each.name)
        return names


def assess_all(nodule: Descriptors, size_mm: float | None, *, child: bool = False) -> Assessments:
    """A child's nodule gets its categories, which only describe it, and nothing that follows from them."""
    systems = {"acr": acr, "eu": eu, "k": korean, "ata": ata}
    found = {key: system.assess(nodule, None if child else size_mm) for key, system in systems.items()}
    if child:
        found = {key: each.model_copy(update={"risk": None, "rule": None}) for key, each in found.items()}
    return Assessments(**found)


def disagreement(zone: Zone | None, assessments: Assessments) -> str | None:
    """An indeterminate zone or an intermediate category takes no side, unless that category advises FNA."""
    if zone == "high":
        clauses = {"a benign or low-suspicion category": [a for a in assessments.each() if a.suspicion == "low"]}
    elif zone == "low":
        high = [a for a in assessments.each() if a.suspicion == "high"]
        needled = [a for a in assessments.each() if a.advice == "fna" and a not in high]
        clauses = {"the highest category": high, "advice for FNA": needled}
    else:
        return None
    said = [f"{what} in {', '.join(a.name for a in which)}" for what, which in clauses.items() if which]
    return f"The model's zone is {zone}, but the descriptors give {' and '.join(said)}." if said else None
