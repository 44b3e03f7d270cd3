"""Splits a dual view into its panes."""

import numpy as np

from isthmus.models.geometry import Box


def split_panes(grey: np.ndarray, box: Box) -> list[Box]:
    return [box]
