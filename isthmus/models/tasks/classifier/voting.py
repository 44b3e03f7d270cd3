"""Each member's logits for a picture, and the ensemble's."""

from collections.abc import Iterable

import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.runtime import Model
from isthmus.models.tasks.classifier.preprocessing import View, classifier_input, square_picture


def member_logits(
    scan: np.ndarray, nodule: Box | None, pixel_aspect: float, view: View, model: Model
) -> dict[str, np.ndarray]:
    """By member, then by class."""
    batch = classifier_input(square_picture(scan, nodule, view, pixel_aspect), view)[None]
    return {member: model.networks[member](batch)[0][0] for member in model.bundle.manifest.members}


def average_probabilities(votes: Iterable[np.ndarray]) -> np.ndarray:
    """The logits of the members' mean probabilities. In logarithms throughout, so that a sure vote keeps its rank."""
    logits = np.array(list(votes), dtype=np.float64)
    return np.logaddexp.reduce(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)) - np.log(len(logits))
