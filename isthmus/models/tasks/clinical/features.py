"""Lab values and findings as the numbers that a forest takes. Training and serving both use these."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isthmus.models.inputs.labs.catalogue import FIELDS, TESTS
from isthmus.models.inputs.labs.values import Labs


@dataclass(frozen=True)
class Feature:
    title: str
    fields: tuple[str, ...]  # What it is made from.
    read: Callable[[Labs], float | None]


def _number(key: str) -> Feature:
    return Feature(FIELDS[key].title, (key,), lambda labs: labs.number(key) if key in TESTS else getattr(labs, key))


def _coded(key: str, codes: Mapping[str, float], title: str | None = None) -> Feature:
    """An option without a code counts as missing."""
    return Feature(title or FIELDS[key].title, (key,), lambda labs: codes.get(getattr(labs, key)))


def _irregular_outline(labs: Labs) -> float | None:
    """TI-RADS describes it under margin, and other reports under shape."""
    if labs.shape == "irregular" or labs.margin in ("irregular", "lobulated"):
        return 1
    return 0 if labs.shape == "regular" or (labs.shape, labs.margin) == ("wider_than_tall", "smooth") else None


FEATURES: Mapping[str, Feature] = {
    **{key: _number(key) for key in ("age_years", *TESTS, "size_mm", "left_node_mm", "right_node_mm")},
    "sex": _coded("sex", {"male": 0, "female": 1}),
    "composition": _coded("composition", {"cystic": 0, "spongiform": 1, "mixed": 1, "solid": 2}),
    "echogenicity": _coded(
        "echogenicity", {"anechoic": 0, "hyperechoic": 1, "isoechoic": 2, "hypoechoic": 3, "very_hypoechoic": 3}
    ),
    "irregular_outline": Feature("Outline", ("shape", "margin"), _irregular_outline),
    "taller_than_wide": _coded("shape", {"wider_than_tall": 0, "taller_than_wide": 1}),
    "unclear_margin": _coded("margin", {"smooth": 0, "ill_defined": 1, "extrathyroidal": 1}),
    "calcification": _coded(
        "calcification", {"none": 0, "comet_tail": 0, "present": 1, "macrocalcification": 1, "rim": 1, "punctate": 1}
    ),
    "blood_flow": _coded("blood_flow", {"normal": 0, "increased": 1}),
    "tirads": _coded("tirads", {"1": 1, "2": 2, "3": 3, "4a": 3.75, "4": 4, "4b": 4, "4c": 4.25, "5": 5}),
    "gland": _coded("gland", {"even": 0, "uneven": 1}),
    "multifocal": _coded("multifocal", {"no": 0, "yes": 1}),
}


def encode(labs: Labs, features: Sequence[str]) -> np.ndarray:
    """NaN where a feature is missing."""
    return np.array([math.nan if (value := FEATURES[name].read(labs)) is None else value for name in features], float)
