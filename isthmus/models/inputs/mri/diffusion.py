"""b-values, in s/mm², and the apparent diffusion coefficient (ADC), in mm²/s."""

from collections.abc import Iterator, Sequence

import numpy as np

from isthmus.models.inputs.source import UnreadableError

PLAUSIBLE_HIGHEST_B = (10, 20_000)


def same_b_value(one: float, other: float) -> bool:
    """Scanners report the b-value that they reached, which varies a little with the gradient's direction."""
    return abs(one - other) <= max(5, 0.02 * max(one, other))


def nominal_b_values(reported: Sequence[float]) -> list[int]:
    """Each value replaced by the mean of its shell: 995, 1000 and 1005 all become 1000."""
    low, high = PLAUSIBLE_HIGHEST_B
    if not (all(0 <= each <= high for each in reported) and max(reported) >= low):
        raise UnreadableError(
            f"Its b-values run from {min(reported):g} to {max(reported):g}, which cannot be diffusion weighting "
            "in s/mm². Check their unit."
        )
    shells: list[list[float]] = []
    for value in sorted(reported):
        if not shells or not same_b_value(shells[-1][0], value):
            shells.append([])
        shells[-1].append(value)
    nominal = {value: round(mean) for shell in shells for mean in [sum(shell) / len(shell)] for value in shell}
    return [nominal[value] for value in reported]


def merge_shells(volumes: np.ndarray, b_values: Sequence[int]) -> np.ndarray:
    """One volume per b-value, ascending. The geometric mean over directions is what scanners call the trace."""
    merged = []
    for b_value in sorted(set(b_values)):
        shell = volumes[np.equal(b_values, b_value)]
        with np.errstate(divide="ignore"):
            merged.append(shell[0] if len(shell) == 1 else np.exp(np.log(shell.clip(0)).mean(axis=0)))
    return np.stack(merged)


def fit_adc(signals: np.ndarray, b_values: Sequence[int]) -> np.ndarray:
    """The least-squares slope of −ln(signal) over b, which is the first axis. NaN where a signal is not above 0.

    With two b-values this is Stejskal and Tanner's ln(S1 / S2) / (b2 − b1).
    """
    centred = np.asarray(b_values) - np.mean(b_values)
    weights = (-centred / (centred @ centred)).astype(np.float32)
    valid = (signals > 0).all(axis=0)
    return np.where(valid, np.tensordot(weights, np.log(np.where(valid, signals, 1)), axes=1), np.nan)


def adc_per_b_value(signals: np.ndarray, b_values: Sequence[int]) -> dict[int, np.ndarray]:
    """A map for each b-value but the first, which is the reference of them all."""
    return {b: fit_adc(signals[[0, index]], [b_values[0], b]) for index, b in enumerate(b_values) if index}


def adc_maps(signals: np.ndarray, b_values: list[int]) -> Iterator[tuple[str, list[int], np.ndarray]]:
    """Each map with its name and b-values: the fit, and then the pairs. With two b-values those are one."""
    if len(b_values) > 2:
        yield "ADC, fit", b_values, fit_adc(signals, b_values)
    for b_value, values in adc_per_b_value(signals, b_values).items():
        yield f"ADC, b {b_values[0]} to {b_value}", [b_values[0], b_value], values
