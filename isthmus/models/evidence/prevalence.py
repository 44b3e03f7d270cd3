"""Bayes' rule between two populations that differ only in how common each class is."""

import numpy as np
from numpy.typing import ArrayLike


def shift_priors(probabilities: ArrayLike, *, old: ArrayLike, new: ArrayLike) -> np.ndarray:
    """Restate probabilities, with classes on the last axis, for class shares `new` instead of `old`."""
    weights = np.asarray(probabilities) * np.asarray(new) / np.asarray(old)
    return weights / weights.sum(axis=-1, keepdims=True)


def shift_prevalence(probability: float, *, old: float, new: float) -> float:
    """The same for one class against the rest."""
    return float(shift_priors([probability, 1 - probability], old=[old, 1 - old], new=[new, 1 - new])[0])


def positive_share(*, of_positives: float, of_negatives: float, prevalence: float) -> float | None:
    """The share of positives in a group that takes these shares of each class; None if it takes nobody."""
    positives, negatives = of_positives * prevalence, of_negatives * (1 - prevalence)
    return positives / (positives + negatives) if positives + negatives else None
