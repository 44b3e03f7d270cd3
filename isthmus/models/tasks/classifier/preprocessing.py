"""From a scan to a classifier's input, for training and for serving alike."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.bundle import Manifest
from isthmus.models.geometry import Box
from isthmus.models.tasks.classifier.enhancing import enhance
from isthmus.models.tasks.nodule.preprocessing import cut_out, resize

CLASSIFIER = "classifier"  # The key of a `View` in a manifest's preprocessing, beside the finder's own settings.


class View(BaseModel):
    model_config = ConfigDict(frozen=True)

    subject: Literal["scan", "nodule"]
    size: int = Field(ge=32, le=1024, description="The side of the square picture, in pixels")
    crop_scale: float = Field(
        1.5, ge=1, le=4, description="A nodule crop's side, in lengths of the nodule's longer side"
    )
    enhanced: bool = Field(False, description="Smoothed by a bilateral filter, then equalised")


def view_of(manifest: Manifest) -> View | None:
    """None for a model of the recipe `nodule`."""
    return View.model_validate(manifest.preprocessing[CLASSIFIER]) if CLASSIFIER in manifest.preprocessing else None


def nodule_window(nodule: Box, view: View, pixel_aspect: float) -> Box:
    side = view.crop_scale * max(nodule.width, nodule.height * pixel_aspect)
    width, height = round(side), max(round(side / pixel_aspect), 1)
    xmin, ymin = (nodule.xmin + nodule.xmax - width) // 2, (nodule.ymin + nodule.ymax - height) // 2
    return Box(xmin, ymin, xmin + width, ymin + height)


def square_picture(scan: np.ndarray, nodule: Box | None, view: View, pixel_aspect: float) -> np.ndarray:
    """The whole scan squeezed into a square, or the true square around the nodule."""
    if view.subject == "nodule":
        if nodule is None:
            raise ValueError("A view of the nodule needs its box.")
        scan = cut_out(scan, nodule_window(nodule, view, pixel_aspect))
    return resize(scan, view.size, view.size)


def classifier_input(picture: np.ndarray, view: View) -> np.ndarray:
    """(1, rows, columns) of float32 from 0 to 1."""
    return (enhance(picture) if view.enhanced else picture)[None].astype(np.float32) / 255
