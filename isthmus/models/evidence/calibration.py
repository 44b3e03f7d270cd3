"""From an ensemble's logits to probabilities that mean what they say."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Calibration(BaseModel):
    """One scale and a bias per class; for two classes this is Platt scaling."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    scale: float = Field(gt=0)
    biases: list[float]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Classes are on the last axis."""
        return softmax(self.scale * np.asarray(logits, dtype=np.float64) + self.biases)

    def followed_by(self, other: Calibration) -> Calibration:
        """The same as applying `other` to the logarithms of this one's probabilities."""
        biases = other.scale * np.array(self.biases) + other.biases
        return Calibration(scale=self.scale * other.scale, biases=biases.tolist())


def fit_calibration(
    logits: np.ndarray, labels: np.ndarray, *, priors: np.ndarray, cohorts: np.ndarray | None = None
) -> Calibration:
    """Fit on held-out (case, class) logits, for a population with the class shares `priors`.

    Each of the `cohorts` (an index per case) weighs the same, and is reweighted to those class shares.
    """
    from scipy.optimize import minimize

    cases, classes = logits.shape
    cohorts = np.zeros(cases, dtype=int) if cohorts is None else cohorts
    groups = cohorts * classes + labels
    weights = priors[labels] / np.bincount(groups)[groups]
    weights /= weights.sum()
    # Platt's softened targets keep the fit finite when a few cases separate perfectly.
    doubt = 1 / (np.bincount(labels)[labels, None] + 2)
    targets = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))

    def calibration_at(point: np.ndarray) -> Calibration:
        return Calibration(scale=np.exp(point[0]), biases=[0.0, *point[1:]])

    def loss(point: np.ndarray) -> float:
        probabilities = calibration_at(point).probabilities(logits).clip(1e-300)
        return float(-weights @ (targets * np.log(probabilities)).sum(axis=1))

    bounds = [(-7, 7)] + [(-1e3, 1e3)] * (classes - 1)
    return calibration_at(minimize(loss, np.zeros(classes), bounds=bounds, tol=1e-12).x)
