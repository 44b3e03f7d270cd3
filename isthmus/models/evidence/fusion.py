"""Dempster's rule for sources that each put all their belief on single classes. It takes them as independent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from isthmus.models.evidence.prevalence import shift_priors


class TotalConflictError(ValueError):
    """Every class is ruled out by some source, so the rule is undefined."""


@dataclass(frozen=True)
class Combination:
    probabilities: np.ndarray
    conflict: float  # The belief that fell on classes which contradict each other, from 0 to 1.


def dempster(masses: ArrayLike) -> Combination:
    """`masses` is (sources, classes), and each row adds up to 1."""
    masses = np.asarray(masses, dtype=float)
    if masses.ndim != 2 or not (masses >= 0).all() or not np.allclose(masses.sum(axis=1), 1):
        raise ValueError("Each source's masses must be at least 0 and add up to 1.")
    agreed = masses.prod(axis=0)
    if not agreed.any():
        raise TotalConflictError("The sources contradict each other completely.")
    return Combination(agreed / agreed.sum(), max(1 - float(agreed.sum()), 0.0))


def fuse(probabilities: ArrayLike, priors: ArrayLike) -> Combination:
    """The same for (sources, classes) probabilities that each hold the class shares `priors` already.

    The plain rule would count those shares once per source, so that two sources that know nothing would
    together favour the common class. The conflict is that between the probabilities as they were given.
    """
    first, *others = np.asarray(probabilities, dtype=float)
    evidence_alone = [shift_priors(each, old=priors, new=1.0) for each in others]
    return Combination(dempster([first, *evidence_alone]).probabilities, dempster(probabilities).conflict)
