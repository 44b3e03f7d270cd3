"""What follows when each case is called as one class: sensitivity, specificity, predictive values, F1 and MCC.

A case with no opinion is called as no class, so it counts against the sensitivity of its own.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from isthmus.models.evidence import metrics
from isthmus.models.evidence.summary import Estimate, Stored

NO_CALL = -1


class CallFigures(Stored):
    """A figure is null where it is undefined, as a predictive value is for a class that is never called."""

    sensitivity: Estimate | None
    specificity: Estimate | None
    positive_predictive_value: Estimate | None
    negative_predictive_value: Estimate | None
    f1: Estimate | None
    mcc: Estimate | None


class Calls(Stored):
    """Calling the likeliest class, at the set's own class shares."""

    classes: dict[str, CallFigures]
    macro: CallFigures = Field(description="The mean of the classes' figures")
    micro: CallFigures = Field(description="From the classes' counts added up")
    mcc: Estimate | None = Field(description="Of the whole confusion matrix")


def _ratios(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Numerator and denominator of each figure."""
    return {
        "sensitivity": (tp, tp + fn),
        "specificity": (tn, tn + fp),
        "positive_predictive_value": (tp, tp + fp),
        "negative_predictive_value": (tn, tn + fn),
        "f1": (2 * tp, 2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }


def _divided(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _estimate(values: np.ndarray) -> Estimate | None:
    """From the resamples in which the figure is defined."""
    return None if np.isnan(values[0]) else metrics.estimate(values[~np.isnan(values)])


def _figure_of_class(name: str, above: np.ndarray, below: np.ndarray) -> Estimate | None:
    if name in ("f1", "mcc"):
        return _estimate(_divided(above, below))
    return metrics.proportion(int(above[0]), int(below[0])) if below[0] else None


def _overall_mcc(right: np.ndarray, true: np.ndarray, called: np.ndarray) -> np.ndarray:
    """Gorodkin's form, from (resamples, classes) counts. Having no call is one more kind of call."""
    cases = true.sum(axis=1)
    spread_of_calls = cases**2 - np.square(called).sum(axis=1) - np.square(cases - called.sum(axis=1))
    spread_of_labels = cases**2 - np.square(true).sum(axis=1)
    covariance = right.sum(axis=1) * cases - (true * called).sum(axis=1)
    return _divided(covariance, np.sqrt(spread_of_calls * spread_of_labels))


def summarise_calls(labels: np.ndarray, calls: np.ndarray, classes: Sequence[str], weights: np.ndarray) -> Calls:
    """`calls` index `classes` or are `NO_CALL`; `weights` are from `metrics.bootstrap_weights`."""
    is_true, is_called = (each[:, None] == np.arange(len(classes)) for each in (labels, calls))
    tp, true, called = ((weights @ each).astype(float) for each in (is_true & is_called, is_true, is_called))
    counts = tp, called - tp, true - tp, len(labels) - true - called + tp
    by_class, pooled = _ratios(*counts), _ratios(*(each.sum(axis=1) for each in counts))
    return Calls(
        classes={
            label: CallFigures(
                **{name: _figure_of_class(name, a[:, index], b[:, index]) for name, (a, b) in by_class.items()}
            )
            for index, label in enumerate(classes)
        },
        macro=CallFigures(**{name: _estimate(_divided(*ratio).mean(axis=1)) for name, ratio in by_class.items()}),
        micro=CallFigures(**{name: _estimate(_divided(*ratio)) for name, ratio in pooled.items()}),
        mcc=_estimate(_overall_mcc(tp, true, called)),
    )
