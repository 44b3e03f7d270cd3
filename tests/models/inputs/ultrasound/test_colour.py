import cv2
import numpy as np
import pytest

from isthmus.models.inputs.ultrasound.reader import frame_of
from tests.models.inputs.samples import rgb, scan, through_jpeg

pytestmark = pytest.mark.parametrize("saved", [np.copy, through_jpeg])
SEPIA, BLUE = (1, 0.85, 0.6), (0.6, 0.8, 1)


def tinted(tint):
    return np.rint(scan()[..., None] * np.array(tint)).astype(np.uint8)


def findings(picture):
    frame = frame_of(picture)
    return frame.colour_doppler, frame.coloured_scene


def colour_field():
    levels = np.random.default_rng(1).integers(256, size=(6, 8), dtype=np.uint8)
    return cv2.applyColorMap(cv2.resize(levels, (718, 500), interpolation=cv2.INTER_CUBIC), cv2.COLORMAP_JET)


@pytest.mark.parametrize("tint", [(1, 1, 1), SEPIA])
@pytest.mark.parametrize("colour", [(220, 20, 10), (10, 50, 220), (255, 110, 0)])
def test_a_modest_patch_of_flow_is_doppler(saved, colour, tint):
    picture = cv2.ellipse(tinted(tint), (350, 200), (11, 7), 20, 0, 360, colour, -1)
    assert findings(saved(picture)) == (True, False)


def test_thin_vessels_in_both_directions_are_doppler(saved):
    picture = rgb(scan())
    for n, colour in enumerate([(220, 30, 0), (0, 60, 230)] * 2):
        cv2.line(picture, (280, 160 + 25 * n), (370, 180 + 25 * n), colour, 3)
    assert findings(saved(picture)) == (True, False)


def test_elastography_is_refused_as_doppler_is(saved):
    picture, box = rgb(scan()), np.s_[100:300, 200:500]
    picture[box] = cv2.addWeighted(picture, 0.7, colour_field(), 0.3, 0)[box]
    assert findings(saved(picture)) == (True, False)


@pytest.mark.parametrize("colour", [(255, 255, 0), (0, 255, 0), (0, 255, 255), (255, 0, 0), (60, 120, 255)])
def test_callipers_text_and_logos_are_not_doppler(saved, colour):
    picture = rgb(scan())
    for place in ((250, 220), (420, 220), (335, 150), (335, 290)):
        cv2.drawMarker(picture, place, colour, cv2.MARKER_CROSS, 16, 2)
    for x in range(265, 410, 9):
        cv2.circle(picture, (x, 220), 2, colour, -1)
    cv2.putText(picture, "1 D 1.23 cm", (70, 430), 0, 0.7, colour, 2)
    cv2.circle(picture, (20, 16), 11, colour, -1)
    assert findings(saved(picture)) == (False, False)


@pytest.mark.parametrize("tint", [SEPIA, BLUE])
def test_a_tint_is_undone(saved, tint):
    frame = frame_of(saved(tinted(tint)))
    assert (frame.colour_doppler, frame.coloured_scene) == (False, False)
    assert frame.grey.mean() == pytest.approx(scan().mean(), rel=0.03)


def test_soft_colours_all_over_are_a_scene(saved):
    assert findings(saved(cv2.addWeighted(rgb(scan()), 0.8, colour_field(), 0.2, 30))) == (False, True)
