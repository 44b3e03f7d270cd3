"""The Bonobo optimiser (Das and Pratihar, 2022): a population search that adjusts its own parameters."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

ALPHA_SHARING, MATE_SHARING = 1.25, 1.3
PHASE_RATE = 0.0035
LARGEST_SUBGROUP_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class Phase:
    """What the troop's recent luck makes of the search. The first three are probabilities."""

    towards_alpha: float
    direction: float
    extra_group: float
    subgroup_share: float


def phase_after(streak: int, dimensions: int) -> Phase:
    """`streak` counts the generations in a row that bettered the alpha; negative, those that did not."""
    towards_alpha = min(max(0.5 + streak * PHASE_RATE, 0), 1)
    return Phase(
        towards_alpha=towards_alpha,
        direction=max(towards_alpha, 0.5),
        extra_group=min(0.1 / dimensions + max(-streak, 0) * PHASE_RATE**2, 0.5),
        subgroup_share=min(max(LARGEST_SUBGROUP_SHARE / 2 + streak * PHASE_RATE**2, 0), LARGEST_SUBGROUP_SHARE),
    )


def _choose_mate(own: int, costs: np.ndarray, phase: Phase, rng: Generator) -> tuple[int, bool]:
    """Fission and fusion: the best of a passing subgroup, or any of it if none is better. True in that case."""
    largest = max(math.ceil(len(costs) * phase.subgroup_share), 2)
    subgroup = rng.choice(np.delete(np.arange(len(costs)), own), rng.integers(2, largest + 1), replace=False)
    best = subgroup[costs[subgroup].argmin()]
    return (rng.choice(subgroup), True) if costs[own] < costs[best] else (best, False)


def _extra_group(own: np.ndarray, alpha: np.ndarray, phase: Phase, rng: Generator) -> np.ndarray:
    """A leap towards a bound: a longer one on the alpha's side, or a shorter one away from it."""
    r = 1 - rng.random(own.size)
    alphas_side = rng.random(own.size) <= phase.direction
    leap = np.exp(np.where(alphas_side, r**2 + r, 2 * r - r**2) - 2 / r)
    bound = np.where((alpha >= own) == alphas_side, 1.0, 0.0)
    return own + leap * (bound - own)


def _offspring(
    own: np.ndarray, mate: np.ndarray, alpha: np.ndarray, fitter: bool, phase: Phase, rng: Generator
) -> np.ndarray:
    towards_fitter = own - mate if fitter else mate - own
    r = rng.random(own.size)
    if rng.random() <= phase.towards_alpha:  # Promiscuous mating for the fitter one, restrictive for the other.
        return own + ALPHA_SHARING * r * (alpha - own) + MATE_SHARING * (1 - r) * towards_fitter
    moves = fitter | (rng.random(own.size) <= phase.direction)
    consortship = np.where(moves, own + np.exp(-r) * towards_fitter, mate)
    return np.where(rng.random(own.size) <= phase.extra_group, _extra_group(own, alpha, phase, rng), consortship)


def search(
    cost: Callable[[np.ndarray], float], dimensions: int, population: int, rng: Generator
) -> Iterator[tuple[np.ndarray, float]]:
    """Minimises over the unit cube, without end. Gives the alpha and its cost after each call of `cost`."""
    troop, costs = rng.random((population, dimensions)), np.full(population, np.inf)
    for own in range(population):
        costs[own] = cost(troop[own])
        alpha, least = troop[costs.argmin()].copy(), float(costs.min())
        yield alpha, least

    streak = 0
    while True:
        phase, before = phase_after(streak, dimensions), least
        for own in range(population):
            mate, fitter = _choose_mate(own, costs, phase, rng)
            child = _offspring(troop[own], troop[mate], alpha, fitter, phase, rng).clip(0, 1)
            value = cost(child)
            if value < costs[own] or rng.random() <= phase.extra_group:
                troop[own], costs[own] = child, value
            if value < least:
                alpha, least = child, value
            yield alpha, least
        streak = max(streak, 0) + 1 if least < before else min(streak, 0) - 1
