import numpy as np
import pytest
from scipy.stats import ks_2samp

from isthmus.models.evidence.drift import drift_between


def counts(scores):
    return np.bincount(np.round(scores * 1000).astype(int), minlength=1001)


@pytest.mark.parametrize(("alpha", "finding"), [(3, "higher"), (2, "steady"), (1.2, "lower")])
def test_the_distance_is_kolmogorov_smirnovs(alpha, finding):
    rng = np.random.default_rng(0)
    earlier, recent = rng.beta(2, 2, 900).round(3), rng.beta(alpha, 2, 200).round(3)
    assert drift_between(counts(earlier), counts(recent)) == (
        finding,
        pytest.approx(ks_2samp(earlier, recent).statistic),
    )


def test_chance_alone_rarely_raises_the_alarm():
    rng = np.random.default_rng(0)
    findings = [drift_between(counts(rng.beta(2, 2, 200)), counts(rng.beta(2, 2, 40)))[0] for _ in range(1000)]
    assert 0 < sum(each != "steady" for each in findings) <= 15


def test_a_small_shift_in_many_cases_or_any_in_few_is_no_drift():
    even = np.linspace(0, 0.9, 50_000)
    assert drift_between(counts(even), counts(even + 0.05))[0] == "steady"
    assert drift_between(counts(even), counts(np.ones(29))) == ("too_few", None)
