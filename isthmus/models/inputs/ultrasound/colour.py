"""What the colours in a scan are: a tinted grey map, the operator's marks, blood flow, or no scan at all.

A pixel's chroma is the complex number Cr + i Cb. Its angle is the hue, and its length is the strength of
the colour: 0 for grey, and about 135 for pure red.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from isthmus.models.inputs.ultrasound.overlay import FINEST_SIDE_PX, VIVID, has_flow, has_wash

_NEUTRAL = 4
_FAINT = 7
_STRONGEST_SCREEN = 50
_LIT = 25  # Darker pixels have too little colour to measure.
_COARSE_SIDE_PX = 200
_MOST_SATURATED_TINT = 0.7
_SCENE_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class Colours:
    doppler: bool = False  # Flow, or another overlay such as elastography.
    scene: bool = False
    gain: float = 1.0  # Turns the luminance of a tinted scan back into echo brightness.


@dataclass(frozen=True, kw_only=True)
class _Tint:
    hue: complex  # Of length 1.
    saturation: float  # The most strength per unit of luminance.


def read_colours(scan: np.ndarray) -> Colours:
    """Judge the uint8 RGB pixels of one pane."""
    coarse = _reduced(scan, _COARSE_SIDE_PX)
    ycc = cv2.cvtColor(coarse, cv2.COLOR_RGB2YCrCb)
    if cv2.inRange(ycc, (0, 128 - _NEUTRAL, 128 - _NEUTRAL), (255, 128 + _NEUTRAL, 128 + _NEUTRAL)).all():
        return Colours()
    tint = _find_tint(ycc[::3, ::3])
    strength = np.abs(_unexplained(ycc, tint))
    if _is_scene(ycc[..., 0], strength):
        return Colours(scene=True)
    doppler = has_wash(strength)
    if not doppler and strength.max() > VIVID:
        fine = cv2.cvtColor(_reduced(scan, FINEST_SIDE_PX), cv2.COLOR_RGB2YCrCb)
        doppler = has_flow(_unexplained(fine, tint))
    return Colours(doppler=doppler, gain=_gain(coarse[::2, ::2], ycc[::2, ::2, 0]) if tint else 1.0)


def _reduced(scan: np.ndarray, side: int) -> np.ndarray:
    step = math.ceil(max(scan.shape) / side)
    size = (max(scan.shape[1] // step, 1), max(scan.shape[0] // step, 1))
    return cv2.resize(scan, size, interpolation=cv2.INTER_NEAREST)


def _chroma(ycc: np.ndarray) -> np.ndarray:
    chroma = np.empty(ycc.shape[:2], np.complex64)
    chroma.real, chroma.imag = ycc[..., 1], ycc[..., 2]
    chroma -= 128 + 128j
    return chroma


def _unexplained(ycc: np.ndarray, tint: _Tint | None) -> np.ndarray:
    """The chroma that is neither the tint nor the screen's own, which shows in the corners of a sector."""
    chroma = _chroma(ycc)
    for corner in ((0, 0), (0, -1), (-1, 0), (-1, -1)):
        if _FAINT < abs(chroma[corner]) < _STRONGEST_SCREEN:
            colour = ycc[corner].astype(int)
            chroma[cv2.inRange(ycc, colour - 3, colour + 3) > 0] = 0
    if tint:
        along = (chroma * tint.hue.conjugate()).real
        chroma -= tint.hue * np.minimum(along.clip(0), ycc[..., 0] * np.float32(tint.saturation))
    return chroma


def _find_tint(ycc: np.ndarray) -> _Tint | None:
    """A tint is one soft hue that nearly all the echoes share."""
    lit = ycc[..., 0] > _LIT
    if not lit.any():
        return None
    luminance, chroma = ycc[..., 0][lit], _chroma(ycc)[lit]
    typical = complex(np.median(chroma.real), np.median(chroma.imag))
    if abs(typical) < 2:
        return None
    hue = typical / abs(typical)
    along = (chroma * hue.conjugate()).real
    if np.mean(along > 0.5) < 0.75:
        return None
    return _Tint(hue=hue, saturation=min(1.5 * float(np.median(along / luminance)), _MOST_SATURATED_TINT))


def _gain(rgb: np.ndarray, luminance: np.ndarray) -> float:
    """A map that fades to white keeps luminance. One that only dims some channels spares the strongest."""
    lit = np.sort(luminance[luminance > _LIT], kind="stable")
    if not lit.size:
        return 1.0
    middle, bright, brightest = (int(lit[int(share * lit.size)]) for share in (0.5, 0.97, 0.995))

    def strongest_over_luminance(chosen: np.ndarray) -> float:
        return float(rgb[chosen].mean(axis=0).max() / luminance[chosen].mean())

    in_shadows = strongest_over_luminance((luminance > _LIT) & (luminance <= middle))
    in_highlights = strongest_over_luminance(luminance >= bright)
    fades = in_highlights - 1 < 0.7 * (in_shadows - 1)
    return 1.0 if fades else min(in_highlights, 255 / brightest)


def _is_scene(luminance: np.ndarray, strength: np.ndarray) -> bool:
    """The world is softly coloured all over, while a scanner draws vivid colour on plain grey."""
    lit = strength[luminance > _LIT]
    soft = np.count_nonzero((lit > _FAINT) & (lit <= VIVID))
    return bool(soft > _SCENE_SHARE * lit.size or np.mean(strength > _FAINT) > 0.8)
