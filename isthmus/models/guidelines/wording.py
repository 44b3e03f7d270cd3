"""Descriptors and advice in words."""

_WORDS = {
    "ill_defined": "ill-defined",
    "extrathyroidal": "extrathyroidal extension",
    "comet_tail": "large comet-tail",
    "rim": "rim calcification",
    "foci": "echogenic foci",
    "no_hilum": "no fatty hilum",
}
_ADVICE = {"none": "No FNA", "follow_up": "Follow up", "consider_fna": "Consider FNA", "fna": "FNA"}


def descriptor(value: str, group: str = "") -> str:
    if value == "undetermined":
        return "hidden by calcification" if group == "composition" else "cannot be determined"
    return _WORDS.get(value, value.replace("_", " "))


def advice(value: str) -> str:
    return _ADVICE[value]
