"""Stored samples to the eight bits that a screen shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

# From a file's number of frames, and the pixels in each, to the indices to decode.
ChooseFrames = Callable[[int, int], list[int]]


@dataclass(frozen=True, kw_only=True)
class Decoded:
    frame_count: int
    pictures: dict[int, np.ndarray]  # By frame index. uint8, upright: (rows, columns) or (rows, columns, RGB).


def to_eight_bits(frames: Sequence[np.ndarray], *, inverted: bool = False) -> list[np.ndarray]:
    """Scale a file's frames alike, by the bits in use: 16-bit files often hold 8, 10 or 12.

    Stretching to the brightest pixel instead would change how dark a nodule looks.
    """
    if all(frame.dtype == np.uint8 for frame in frames):
        return [255 - frame if inverted else frame for frame in frames]
    whole = [_whole_numbers(frame) for frame in frames]
    lowest = min(0, *(int(frame.min()) for frame in whole))
    if lowest:
        whole = [frame.astype(np.int32) - lowest for frame in whole]
    if inverted:
        white = 2 ** _bits_in_use(whole) - 1
        whole = [white - frame.astype(np.uint32) for frame in whole]
    surplus = _bits_in_use(whole) - 8
    return [(frame >> surplus).astype(np.uint8) for frame in whole]


def _whole_numbers(frame: np.ndarray) -> np.ndarray:
    if frame.dtype.kind != "f":
        return frame
    finite = np.nan_to_num(frame, posinf=0, neginf=0).clip(0, 2**16 - 1)
    return np.rint(finite * 255 if finite.max() <= 1 else finite).astype(np.uint16)


def _bits_in_use(frames: Sequence[np.ndarray]) -> int:
    needed = max(int(frame.max()) for frame in frames).bit_length()
    return max(8, needed + needed % 2)
