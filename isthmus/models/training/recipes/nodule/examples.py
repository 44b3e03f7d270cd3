"""A data set's frames as the nodule networks learn from them."""

from dataclasses import dataclass

import cv2
import numpy as np

from isthmus.models.geometry import Box

CLASSES = ("benign", "malignant")
# Further labels. They teach the finder and the gate, and never count as a diagnosis.
FURTHER_LABELS = UNDIAGNOSED, NO_NODULE, NOT_THYROID = "nodule", "no_nodule", "not_thyroid"


@dataclass(frozen=True, kw_only=True)
class Example:
    label: str
    scan: np.ndarray  # At the working size.
    box: Box | None = None  # Around all that is marked, in the scan's pixels.
    outline_mask: np.ndarray | None = None  # 255 inside an outline that a person drew.

    def target(self) -> np.ndarray:
        """255 on the nodule. Where only its box is known, that is the ellipse inside the box."""
        if self.outline_mask is not None:
            return self.outline_mask
        mask = np.zeros_like(self.scan)
        if box := self.box:
            centre = (box.xmin + box.xmax - 1) / 2, (box.ymin + box.ymax - 1) / 2
            cv2.ellipse(mask, (centre, (box.width - 1, box.height - 1), 0), 255, -1)
        return mask
