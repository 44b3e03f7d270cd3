"""Knows tissue by its dyes. Haematoxylin and eosin both absorb green most, and lie on bright glass."""

import cv2
import numpy as np

from isthmus.models.inputs.slide.values import Slide, fitted, resampled

_WORKING_SIDE_PX = 768
_BLACK = 40  # In the brightest channel.
_FAINTEST_DYE = 14  # How far red and blue together lie above green.
_DARKEST_GLASS = 150
_PATCH_PX = 16


def _dyed(rgb: np.ndarray, yellow_allowed: int = 4) -> np.ndarray:
    """True where a pixel is pink to violet, and so neither a pen's green or blue nor skin's orange."""
    red, green, blue = (rgb[..., channel].astype(np.int16) for channel in range(3))
    return (red + blue - 2 * green >= _FAINTEST_DYE) & (green < red + 15) & (green < blue + yellow_allowed)


def _brightest(rgb: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])


def _glass(rgb: np.ndarray) -> np.ndarray:
    darkest = np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    return (darkest >= _DARKEST_GLASS) & (_brightest(rgb) - darkest < 30) & ~_dyed(rgb)


def tissue_mask(rgb: np.ndarray) -> np.ndarray:
    """For pixels whose white is not balanced, so that eosin may lean to orange."""
    return _dyed(rgb, yellow_allowed=20) & (_brightest(rgb) > _BLACK)


def _working_copy(rgb: np.ndarray) -> np.ndarray:
    return _white_balanced(resampled(rgb, fitted(rgb.shape[1], rgb.shape[0], _WORKING_SIDE_PX)))


def is_stained(slide: Slide, overview: np.ndarray) -> bool:
    return _is_stained_slide(overview) if slide.is_whole else is_stained_field(overview)


def _is_stained_slide(overview: np.ndarray) -> bool:
    """Whether a whole slide holds H&E tissue, and little else but glass. Pen marks and dirt are usual."""
    rgb = _working_copy(overview)
    explained = _glass(rgb) | _dyed(rgb)
    return bool(tissue_mask(overview).mean() > 1e-4 and explained[_brightest(rgb) > _BLACK].mean() > 0.7)


def is_stained_field(picture: np.ndarray) -> bool:
    """Whether a uint8 picture is a microscope's view of an H&E section, not a scan or an everyday photograph."""
    if picture.ndim == 2 or _dyed(picture[:: len(picture) // 48 + 1, :: picture.shape[1] // 48 + 1]).mean() < 0.01:
        return False
    rgb = _working_copy(picture)
    brightest = _brightest(rgb)
    field = _lit_field(brightest > _BLACK)
    if field.mean() < 0.35 or np.mean(brightest[field] <= _BLACK) > 0.12 or np.median(brightest[field]) < 80:
        return False
    dyed = field & _dyed(rgb)
    if dyed.mean() < 0.02 or dyed.sum() < 0.85 * np.count_nonzero(field & ~_glass(rgb)):
        return False
    return _is_finely_grained(rgb[..., 1], dyed) and _has_two_dyes(rgb[dyed])


def _white_balanced(rgb: np.ndarray) -> np.ndarray:
    """A halogen lamp turns the glass yellow. A pink brightest colour is tissue, and is left alone."""
    sample = rgb[::4, ::4].reshape(-1, 3)
    brightness = sample.sum(axis=1, dtype=int)
    white = sample[brightness >= np.percentile(brightness, 99)].mean(axis=0)
    if white.min() < _DARKEST_GLASS or white[1] < min(white[0], white[2]):
        return rgb
    return cv2.transform(rgb, np.diag(white.max() / white))


def _lit_field(lit: np.ndarray) -> np.ndarray:
    """Without the black that surrounds an eyepiece's circle."""
    field = np.zeros(lit.shape, np.uint8)
    if lit.any():
        cv2.fillConvexPoly(field, cv2.convexHull(cv2.findNonZero(lit.astype(np.uint8))), (1,))
    return field.astype(bool)


def _is_finely_grained(green: np.ndarray, dyed: np.ndarray) -> bool:
    """Cells lie all over a section, while petals, cloth and skies are smooth in most places."""
    patches = max(green.shape[1] // _PATCH_PX, 1), max(green.shape[0] // _PATCH_PX, 1)
    detail = cv2.absdiff(green, cv2.GaussianBlur(green, (0, 0), 4))
    strong, covered = (resampled(each.astype(np.float32), patches) for each in (detail > 12, dyed))
    inside = covered > 0.4
    return bool(inside.any() and np.mean(strong[inside] > 0.03) > 0.3)


def _has_two_dyes(rgb: np.ndarray) -> bool:
    """Nuclei are darker and bluer than what lies around them. A tinted picture has one hue in light and shade."""
    red, green, blue = (rgb.T + 1.0) / 256
    blueness = np.log(blue / red)
    dark, light = green <= np.percentile(green, 3), green >= np.median(green)
    return bool(np.percentile(blueness[dark], 75) - np.median(blueness[light]) > 0.08)
