"""Bayes' rule between two populations that differ only in how common each class is."""


def shift_prevalence(probability: float, *, old: float, new: float) -> float:
    """Restate the probability of a class whose share of cases is `new` instead of `old`."""
    weight = probability * new / old
    return weight / (weight + (1 - probability) * (1 - new) / (1 - old))
