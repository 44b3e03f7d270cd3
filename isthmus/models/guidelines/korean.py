"""K-TIRADS: Ha et al., Korean J Radiol 2021;22:2094. Its thresholds mean "more than"."""

from isthmus.models.guidelines.assessment import Assessment, Category, more_than, otherwise, unclassifiable
from isthmus.models.guidelines.descriptors import Descriptors

SYSTEM = "K-TIRADS 2021"

_FOLLOW = otherwise("follow_up")
BENIGN = Category("2", "benign", "low", "under 3%", (_FOLLOW,), "in 2 to 5 years")
LOW = Category("3", "low suspicion", "low", "3–10%", (more_than(20, "fna"), _FOLLOW), "at 1, 3 and 5 years")
INTERMEDIATE = Category(
    "4",
    "intermediate suspicion",
    "intermediate",
    "10–40%",
    # The guideline leaves the cut-off between 10 and 15 mm to the physician.
    (more_than(15, "fna"), more_than(10, "consider_fna"), _FOLLOW),
    "at 1, 3 and 5 years",
)
HIGH = Category(
    "5",
    "high suspicion",
    "high",
    "over 60%",
    (more_than(10, "fna"), more_than(5, "consider_fna"), _FOLLOW),
    "every 6 months for 1 to 2 years, then yearly",
)


def _category(nodule: Descriptors) -> tuple[Category | None, list[str]]:
    """With what was assumed."""
    suspicious = nodule.has_suspicious_feature
    match nodule.composition:
        case "cystic":
            return BENIGN, []
        case "undetermined" if nodule.is_hypoechoic and suspicious:
            return HIGH, ["Taken as solid."]
        case "undetermined":
            return INTERMEDIATE, ["Taken as entirely calcified."]
        case "solid" if nodule.echogenicity == "undetermined":
            return None, []
        case "solid" if nodule.is_hypoechoic:
            return HIGH if suspicious else INTERMEDIATE, []
        case _ if suspicious:
            return INTERMEDIATE, []
        case "spongiform" if nodule.echogenicity in ("hyperechoic", "isoechoic"):
            return BENIGN, []
        case "mixed" | "spongiform" if "comet_tail" in (nodule.foci or ()):
            return BENIGN, ["The comet-tail foci are taken to lie in the fluid."]
    return LOW, []


def assess(nodule: Descriptors, size_mm: float | None) -> Assessment:
    if missing := nodule.missing():
        return Assessment(system=SYSTEM, missing=missing)
    category, assumed = _category(nodule)
    if not category:
        return unclassifiable(SYSTEM, "Its category would turn on the echogenicity.")
    return Assessment(system=SYSTEM, notes=nodule.assumptions() + assumed, **category.fields_at(size_mm))
