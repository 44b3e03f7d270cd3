"""What the colours in a scan are: a tinted grey map, the operator's marks, blood flow, or no scan at all."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

# Colourfulness is the length of a pixel's (Cr, Cb) vector: 0 for grey, and about 135 for pure red.
_NEUTRAL = 4
_FAINT = 7
_VIVID = 30
_LIT = 25  # Darker pixels have too little colour to measure.
_SAMPLES_A_SIDE = 64
_WORKING_SIDE = 400
# Marks are strokes of a few pixels, and flow is patches. This disc fits only into the latter.
_PATCH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
_RIM = 0.06  # Logos, focus marks and colour bars sit in this outer share of a scan.
_FLOW_SHARE = 0.0003
_OVERLAY_SHARE = 0.015
_SCENE_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class Colours:
    doppler: bool = False  # Flow, or another overlay such as elastography.
    scene: bool = False
    gain: float = 1.0  # Turns the luminance of a tinted scan back into echo brightness.


@dataclass(frozen=True, kw_only=True)
class _Tint:
    hue: complex  # A unit vector, as Cr + i Cb.
    saturation: float  # The most colourfulness per unit of luminance.


def read_colours(scan: np.ndarray) -> Colours:
    """Judge the uint8 RGB pixels of one pane."""
    step = math.ceil(max(scan.shape) / _WORKING_SIDE)
    size = (max(scan.shape[1] // step, 1), max(scan.shape[0] // step, 1))
    small = cv2.resize(scan, size, interpolation=cv2.INTER_NEAREST)
    ycc = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)
    if cv2.inRange(ycc, (0, 128 - _NEUTRAL, 128 - _NEUTRAL), (255, 128 + _NEUTRAL, 128 + _NEUTRAL)).all():
        return Colours()
    stride = math.ceil(max(size) / _SAMPLES_A_SIDE)
    sample = np.s_[::stride, ::stride]
    luminance = ycc[..., 0]
    chroma = (ycc[..., 1:].astype(np.float32) - 128).view(np.complex64)[..., 0]
    tint = _find_tint(luminance[sample], chroma[sample])
    if tint:
        along = (chroma * tint.hue.conjugate()).real
        chroma = chroma - tint.hue * along.clip(0, luminance * np.float32(tint.saturation))
    strength = np.abs(chroma)
    if _is_scene(luminance[sample], strength[sample]):
        return Colours(scene=True)
    gain = _gain(small[sample], luminance[sample]) if tint else 1.0
    return Colours(doppler=_has_overlay(chroma, strength), gain=gain)


def _find_tint(luminance: np.ndarray, chroma: np.ndarray) -> _Tint | None:
    """A tint is one soft hue that nearly all the echoes share."""
    lit = luminance > _LIT
    if not lit.any():
        return None
    luminance, chroma = luminance[lit], chroma[lit]
    typical = complex(np.median(chroma.real), np.median(chroma.imag))
    if abs(typical) < 2:
        return None
    hue = typical / abs(typical)
    along = (chroma * hue.conjugate()).real
    if np.mean(along > 0.5) < 0.75:
        return None
    return _Tint(hue=hue, saturation=min(1.5 * float(np.median(along / luminance)), 0.7))


def _gain(rgb: np.ndarray, luminance: np.ndarray) -> float:
    """A tint dims some channels and spares the strongest, unless the map runs up to white by itself."""
    bright, brightest = np.percentile(luminance, (98, 99.9))
    top = luminance >= bright
    return max(1.0, float(min(rgb[top].mean(axis=0).max() / luminance[top].mean(), 255 / max(brightest, 1))))


def _is_scene(luminance: np.ndarray, strength: np.ndarray) -> bool:
    """The world is softly coloured all over, while a scanner draws vivid colour on plain grey."""
    lit = strength[luminance > _LIT]
    soft = np.count_nonzero((lit > _FAINT) & (lit <= _VIVID))
    return bool(soft > _SCENE_SHARE * lit.size or np.mean(strength > _FAINT) > 0.8)


def _has_overlay(chroma: np.ndarray, strength: np.ndarray) -> bool:
    rows, columns = (round(side * _RIM) for side in strength.shape)
    inner = np.s_[rows : strength.shape[0] - rows, columns : strength.shape[1] - columns]
    area, chroma, strength = strength.size, chroma[inner], strength[inner]
    # JPEG smears a stroke's colour, so a patch counts only where it reaches half its own peak.
    vivid = (strength > _VIVID) & (2 * strength > cv2.dilate(strength, np.ones((3, 3), np.uint8)))
    patches = cv2.morphologyEx(vivid.view(np.uint8), cv2.MORPH_OPEN, _PATCH, borderValue=0).view(bool)
    degrees = np.angle(chroma[patches], deg=True)
    # Flow is drawn from red to orange and in blue; marks are mostly yellow, green or cyan.
    flow = ((degrees > -68) & (degrees < 20)) | ((degrees > 80) & (degrees < 150))
    return bool(flow.sum() > _FLOW_SHARE * area or degrees.size > _OVERLAY_SHARE * area)
