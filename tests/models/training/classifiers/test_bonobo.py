from itertools import islice

import numpy as np
import pytest

from isthmus.models.training.recipes.classifiers.bonobo import phase_after, search


def bowl(point):
    return float(np.square(point - [0.2, 0.9, 0.5, 0.35]).sum())


def rastrigin(point):
    """A hundred hollows, of which the deepest is 0, at 0.3 on both axes."""
    x = 10 * (point - 0.3)
    return float((x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum())


def run(cost, dimensions, population, trials, seed):
    return list(islice(search(cost, dimensions, population, np.random.default_rng(seed)), trials))


@pytest.mark.parametrize("seed", range(3))
def test_it_comes_far_closer_than_as_many_random_tries(seed):
    _, least = run(bowl, 4, 30, 1500, seed)[-1]
    assert least < min(map(bowl, np.random.default_rng(seed).random((1500, 4)))) / 1000


def test_it_mostly_escapes_local_minima():
    found = [run(rastrigin, 2, 50, 3000, seed)[-1][1] < 0.01 for seed in range(5)]
    assert sum(found) >= 4


def test_it_stays_in_bounds_and_always_reports_the_best_so_far():
    tried = []
    alphas = run(lambda point: tried.append(point.copy()) or -point.sum(), 3, 5, 300, seed=0)

    assert np.min(tried) >= 0 and np.max(tried) == 1
    assert [least for _, least in alphas] == np.minimum.accumulate(-np.sum(tried, axis=1)).tolist()
    assert all(-alpha.sum() == least for alpha, least in alphas)


def test_progress_draws_the_troop_to_its_alpha_and_a_standstill_sends_it_out():
    stuck, start, improving = (phase_after(streak, dimensions=3) for streak in (-100, 0, 100))

    assert (stuck.towards_alpha, start.towards_alpha, improving.towards_alpha) == pytest.approx((0.15, 0.5, 0.85))
    assert stuck.extra_group > start.extra_group == improving.extra_group
    assert stuck.subgroup_share < start.subgroup_share < improving.subgroup_share
