"""Geometry and combination rules, with stand-in networks whose answers can be worked out on paper."""

import cv2
import numpy as np
import pytest

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.evidence.calibration import Calibration
from isthmus.models.geometry import Box, PixelSpacing
from isthmus.models.inputs.source import Patient
from isthmus.models.inputs.ultrasound.values import Frame, Pane, Ultrasound
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule import survey
from isthmus.models.tasks.nodule.opinion import judge

TISSUE, BENIGN, MALIGNANT = 60, 150, 250


def finder(scans):
    """Bright patches are nodules, and the brightest are malignant. A scan of one grey is no thyroid."""
    scan = scans[0, 0] + 1.5
    brightness = scan / np.median(scan[scan > 0]) * TISSUE
    nodule = cv2.resize((brightness > 105).astype(np.float32), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    malignant = cv2.dilate((brightness > 200).astype(np.float32), np.ones((13, 13)))[::4, ::4]
    return [
        np.stack([20 * nodule - 10, 4 * malignant - 2])[None],
        np.array([-9 if np.ptp(scan[scan > 0]) < 0.01 else 9]),
    ]


def undecided(crops):
    """A close-up that leaves the vote and the outline to the finder."""
    return [np.zeros(1), np.zeros((1, 44, 44), np.float32)]


@pytest.fixture(scope="module")
def model():
    shipped = Bundle.open(SHIPPED_FOLDER / "nodule-1")
    plain = {
        "calibration": Calibration(scale=1, biases=[0, 0]),
        "preprocessing": shipped.manifest.preprocessing | {"outline_from": 0.5},
    }
    manifest = shipped.manifest.model_copy(update=plain)
    return Model(Bundle(shipped.folder, manifest), {"finder": finder, "close-up": undecided})


def frame(*nodules, panes=None, index=0, doppler=False, plain=False):
    grey = np.full((600, 900), TISSUE, np.uint8)
    if not plain:
        grey[::60] -= 9
    for box, shade in nodules:
        box.crop(grey)[:] = shade
    panes = (Pane(box=Box(0, 0, 900, 600), spacing=None),) if panes is None else panes
    return Frame(index=index, picture=grey, grey=grey, panes=panes, colour_doppler=doppler, coloured_scene=False)


def file(*frames, pixel_aspect=1.0, age=None):
    patient = Patient(age_years=age)
    return Ultrasound(frame_count=len(frames), frames=frames, spacing=None, pixel_aspect=pixel_aspect, patient=patient)


def sigmoid(logit):
    return pytest.approx(1 / (1 + np.exp(-logit)), abs=0.01)


LEFT, RIGHT = Box(150, 200, 300, 300), Box(600, 260, 700, 420)


@pytest.mark.parametrize("pixel_aspect", [1.0, 0.75])
def test_boxes_are_in_the_files_pixels_and_each_pane_uses_its_own_scale(model, pixel_aspect):
    panes = (
        Pane(box=Box(50, 80, 450, 520), spacing=PixelSpacing(x_mm=0.1, y_mm=0.1)),
        Pane(box=Box(450, 80, 850, 520), spacing=PixelSpacing(x_mm=0.2, y_mm=0.05)),
    )
    judged = judge(file(frame((LEFT, BENIGN), (RIGHT, BENIGN), panes=panes), pixel_aspect=pixel_aspect), model)

    left, right = sorted(judged.nodules, key=lambda nodule: nodule.pane)
    assert (*left.box, *right.box) == pytest.approx((*LEFT, *RIGHT), abs=3)
    assert (*left.size_mm, *right.size_mm) == pytest.approx((15, 10, 20, 8), rel=0.04)
    assert (*np.min(right.outline, axis=0), *np.max(right.outline, axis=0)) == pytest.approx(RIGHT, abs=4)


def test_members_logits_are_averaged_and_no_scale_gives_no_size(model):
    (nodule,) = judge(file(frame((LEFT, MALIGNANT))), model).nodules
    assert nodule.votes == {"finder": sigmoid(2), "close-up": sigmoid(0)}
    assert (nodule.p_cohort, nodule.size_mm) == (sigmoid(1), None)


def test_a_benign_nodule_does_not_hide_a_malignant_one_beside_it(model):
    judged = judge(file(frame((LEFT, BENIGN), (RIGHT, MALIGNANT))), model)
    assert len(judged.nodules) == 2
    assert judged.overall["p_cohort"] == sigmoid(1)


def with_close_up(model, nodule_map):
    return Model(model.bundle, {**model.networks, "close-up": lambda crops: [np.zeros(1), nodule_map(crops)]})


def test_the_close_up_corrects_an_outline_in_the_files_pixels(model):
    def without_the_left_of_the_crop(crops):
        return np.broadcast_to(np.where(np.arange(44) < 18, -20, 0).astype(np.float32), (1, 44, 44))

    (nodule,) = judge(file(frame((LEFT, BENIGN))), with_close_up(model, without_the_left_of_the_crop)).nodules

    side = 1.35 * LEFT.width + 0.1 * (900 * 600) ** 0.5
    assert nodule.box == pytest.approx((225 - side * 4 / 44, *LEFT[1:]), abs=6)


def test_a_close_up_that_sees_no_nodule_leaves_the_finders_outline(model):
    blind = with_close_up(model, lambda crops: np.full((1, 44, 44), -20, np.float32))

    (nodule,) = judge(file(frame((LEFT, BENIGN))), blind).nodules

    assert nodule.box == pytest.approx(LEFT, abs=3)


def test_two_regions_that_the_close_up_joins_are_one_nodule(model):
    halves = frame((Box(300, 200, 400, 400), BENIGN), (Box(420, 200, 520, 400), BENIGN))

    def bridging(crops):
        bright = cv2.resize(crops[0, 0] + 1.5, (44, 44)) > 1.5 * (crops[0, 0, 2, 2] + 1.5)
        return 40 * cv2.morphologyEx(bright.astype(np.float32), cv2.MORPH_CLOSE, np.ones((1, 7)))[None] - 20

    assert len(judge(file(halves), model).nodules) == 2
    assert len(judge(file(halves), with_close_up(model, bridging)).nodules) == 1


def test_a_loop_averages_its_frames_with_a_nodule(model):
    shades = [BENIGN, BENIGN, BENIGN, MALIGNANT, TISSUE]
    frames = [frame((LEFT, shade), index=index) for index, shade in enumerate(shades)]
    judged = judge(file(*frames, frame(panes=(), index=9)), model)
    assert judged.overall["p_cohort"] == sigmoid(-0.5)
    assert (judged.refusal, judged.refusal_by_frame) == (None, {9: survey.BLANK})


def test_no_nodule_gives_no_number_and_no_refusal(model):
    judged = judge(file(frame()), model)
    assert (judged.refusal, judged.nodules, judged.overall) == (None, [], {})


@pytest.mark.parametrize(
    ("others", "reason"),
    [
        ([{"doppler": True}], survey.DOPPLER),
        ([{"plain": True}] * 3, survey.NOT_THYROID),
    ],
)
def test_a_few_acceptable_frames_do_not_rescue_a_loop(model, others, reason):
    frames = [frame((LEFT, BENIGN), index=index) for index in range(2)]
    judged = judge(file(*frames, *(frame(index=5 + n, **each) for n, each in enumerate(others))), model)
    assert (judged.refusal, judged.nodules, judged.overall) == (reason, [], {})


def test_a_child_gets_the_reason_and_no_number(model):
    child, adult = (judge(file(frame((LEFT, BENIGN)), age=age), model) for age in (17.9, 18))
    assert "for adults" in child.refusal and not child.overall
    assert adult.overall
