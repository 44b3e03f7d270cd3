"""An ultrasound file once it is read."""

from dataclasses import dataclass

import numpy as np

from isthmus.models.geometry import Box, PixelSpacing
from isthmus.models.inputs.source import Patient


@dataclass(frozen=True, kw_only=True)
class Pane:
    """One scan inside a frame, without the screen around it."""

    box: Box
    spacing: PixelSpacing | None
    scaled_by_physician: bool = False


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a file's tags say of its frames. A plain picture says nothing."""

    regions: tuple[Pane, ...] = ()  # Each holds a scan, often with some of the screen around it.
    pixel_aspect: float = 1.0
    colour_flow: bool = False


@dataclass(frozen=True, kw_only=True)
class Frame:
    index: int  # Its place in the loop, from 0.
    picture: np.ndarray  # uint8, upright, as a viewer shows it: (rows, columns) or (rows, columns, RGB).
    grey: np.ndarray  # uint8 (rows, columns): echo brightness, with any tint undone.
    panes: tuple[Pane, ...]  # Empty for a blank frame.
    colour_doppler: bool
    coloured_scene: bool  # Colours that no scanner draws, as in a photograph or a stained slide.


@dataclass(frozen=True, kw_only=True)
class Ultrasound:
    frame_count: int
    frames: tuple[Frame, ...]  # A bounded, evenly spread choice of the file's frames.
    spacing: PixelSpacing | None  # Of the first pane.
    pixel_aspect: float  # A pixel's height over its width.
    patient: Patient

    @property
    def colour_doppler(self) -> bool:
        return any(frame.colour_doppler for frame in self.frames)
