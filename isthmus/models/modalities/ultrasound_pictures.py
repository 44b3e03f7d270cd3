"""An ultrasound file's pictures. An analysis draws the judged frames; the rest waits to be asked for."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from isthmus.models.inputs import limits
from isthmus.models.inputs.ultrasound.reader import decode_ultrasound, read_ultrasound
from isthmus.models.results import UltrasoundResult
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule.heat import heat_map

HEAT_MAP = "heat.png"
FRAMES_AT_ONCE = 32


def frame_name(index: int) -> str:
    return f"frame-{index}.jpg"


def save_frame(picture: np.ndarray, index: int, folder: Path) -> None:
    pixels = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    (folder / frame_name(index)).write_bytes(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes())


def stretch_around(index: int, result: UltrasoundResult) -> list[int]:
    """The frames that are decoded together with this one."""
    width, height = result.judged_frames[0].size
    length = min(FRAMES_AT_ONCE, limits.MAX_PIXELS // (width * height))
    first = index - index % length
    return list(range(first, min(first + length, result.frames or 1)))


def draw_frames(path: Path, indices: Sequence[int], folder: Path) -> None:
    decoded, _, _ = decode_ultrasound(path, lambda count, pixels_each: list(indices))
    for index, picture in decoded.pictures.items():
        save_frame(picture, index, folder)


def draw_heat_map(path: Path, result: UltrasoundResult, index: int, model: Model, folder: Path) -> None:
    """`model` is the one that gave the result. All its frames are read, since deep samples are scaled together."""
    ultrasound = read_ultrasound(path, also=[each.index for each in result.judged_frames])
    frame = next(each for each in ultrasound.frames if each.index == index)
    heat = heat_map(frame, [each for each in result.nodules if each.frame == index], ultrasound.pixel_aspect, model)
    (folder / HEAT_MAP).write_bytes(cv2.imencode(".png", cv2.cvtColor(heat, cv2.COLOR_RGBA2BGRA))[1].tobytes())
