"""Whether two sets of scores differ by more than chance, and by enough to matter."""

import math
from typing import Literal

import numpy as np

FEWEST_CASES = 30
SIGNIFICANCE = 0.01  # Several scanners are tested each time that someone looks.
LEAST_DISTANCE = 0.1  # With thousands of cases, a difference that changes nothing is significant too.

Drift = Literal["too_few", "steady", "higher", "lower"]


def drift_between(earlier: np.ndarray, recent: np.ndarray) -> tuple[Drift, float | None]:
    """Both count the cases at each score, from the lowest. Also gives the Kolmogorov-Smirnov distance.

    The critical distance is Smirnov's for large samples. Ties make it conservative.
    """
    sizes = int(earlier.sum()), int(recent.sum())
    if min(sizes) < FEWEST_CASES:
        return "too_few", None
    gaps = earlier.cumsum() / sizes[0] - recent.cumsum() / sizes[1]
    widest = float(gaps[np.abs(gaps).argmax()])
    critical = math.sqrt(-math.log(SIGNIFICANCE / 2) / 2 * sum(sizes) / math.prod(sizes))
    if abs(widest) < max(critical, LEAST_DISTANCE):
        return "steady", abs(widest)
    return "higher" if widest > 0 else "lower", abs(widest)
