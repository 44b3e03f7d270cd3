from contextlib import closing

import cv2
import numpy as np
import pytest

from isthmus.models.geometry import Box
from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.inputs.slide.stain import is_stained_field, tissue_mask
from isthmus.models.simulation.slides import simulate_field
from isthmus.models.simulation.ultrasound import simulate_thyroid_frame
from tests.needs import need_torch, shared_data

LAMPS = {"white": (1, 1, 1), "halogen": (1, 0.95, 0.8), "dim and blue": (0.8, 0.85, 0.9)}
TINTS = [(255, 150, 210), (200, 140, 255)]


def tinted(picture, tint):
    grey = picture.mean(axis=2) if picture.ndim == 3 else picture
    return ((grey[..., None] / 255) ** 0.6 * tint).astype(np.uint8)


@pytest.mark.parametrize("lamp", LAMPS.values(), ids=LAMPS)
@pytest.mark.parametrize("box", [Box(900, 700, 1716, 1312), Box(700, 2200, 1516, 2812), Box(1000, 1800, 1400, 2100)])
def test_real_tissue_is_known_at_a_cameras_size_under_any_lamp(box, lamp):
    with closing(open_slide([shared_data("formats/slides/CMU-1-Small-Region.svs")])) as slide:
        field = slide.read(box, (1632, 1224))

    assert is_stained_field((field * np.float32(lamp)).astype(np.uint8))


def test_a_view_through_an_eyepiece_is_known():
    field = simulate_field(0, papillary_share=0.5)
    circle = cv2.circle(np.zeros(field.shape[:2], np.uint8), (320, 240), 235, (1,), -1)

    assert is_stained_field(field * circle[..., None])


@pytest.mark.parametrize(
    "name", ["astronaut", "chelsea", "coffee", "rocket", "retina", "immunohistochemistry", "gravel"]
)
def test_other_photographs_are_no_sections_even_in_pink(name):
    need_torch()  # scikit-image comes with it.
    from skimage import data

    picture = getattr(data, name)()

    assert not any(map(is_stained_field, [picture, *(tinted(picture, tint) for tint in TINTS)]))


def test_a_tinted_scan_and_a_plain_colour_are_no_sections():
    scan, _ = simulate_thyroid_frame(0)

    assert not any(is_stained_field(tinted(scan, tint)) for tint in TINTS)
    assert not is_stained_field(np.full((300, 400, 3), (230, 160, 200), np.uint8))
    assert not is_stained_field(np.full((1, 1, 3), (230, 160, 200), np.uint8))


def test_glass_and_ink_are_no_tissue():
    eosin, haematoxylin, glass, green_pen, blue_pen, black = tissue_mask(
        np.uint8([(235, 150, 190), (80, 50, 140), (240, 240, 243), (30, 130, 90), (30, 80, 190), (20, 10, 25)])
    )

    assert eosin and haematoxylin
    assert not (glass or green_pen or blue_pen or black)
