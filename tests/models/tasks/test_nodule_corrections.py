"""A physician's boxes and scale, and the heat map, with the stand-in networks of test_nodule_opinion."""

import numpy as np
import pytest

from isthmus.models.geometry import Box, PixelSpacing
from isthmus.models.inputs.ultrasound.values import Pane
from isthmus.models.results import Place
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule.corrections import UltrasoundOptions, with_scales
from isthmus.models.tasks.nodule.heat import FOR_BENIGN, FOR_MALIGNANT, heat_map
from isthmus.models.tasks.nodule.opinion import judge
from tests.models.tasks import test_nodule_opinion as stand_ins
from tests.models.tasks.test_nodule_opinion import BENIGN, LEFT, MALIGNANT, RIGHT, file, frame, sigmoid, undecided

model = stand_ins.model
PANES = (Pane(box=Box(50, 80, 450, 520), spacing=None), Pane(box=Box(450, 80, 850, 520), spacing=None))


def drawn(*boxes, removed=()):
    return UltrasoundOptions(boxes=[Place(box=each) for each in boxes], removed=[Place(box=each) for each in removed])


@pytest.mark.parametrize("pixel_aspect", [1.0, 0.6])
def test_both_members_vote_on_a_drawn_box_and_other_findings_stay(model, pixel_aspect):
    scan = file(frame((LEFT, BENIGN), (RIGHT, MALIGNANT), panes=PANES), pixel_aspect=pixel_aspect)
    automatic, box = judge(scan, model), Box(611, 273, 692, 409)

    kept, own = sorted(judge(scan, model, corrections=drawn(box)).nodules, key=lambda each: each.drawn)

    assert kept in automatic.nodules
    assert (own.box, own.pane, own.drawn) == (box, 1, True)
    assert own.votes == {"finder": sigmoid(2), "close-up": sigmoid(0)}


def test_every_box_comes_back_exactly_as_drawn(model):
    rng, scan = np.random.default_rng(0), file(frame(panes=PANES))
    for x, y, width, height in rng.integers((50, 80, 8, 8), (300, 400, 150, 130), (15, 4)).tolist():
        box = Box(x, y, x + width, y + height)
        assert [each.box for each in judge(scan, model, corrections=drawn(box)).nodules] == [box]


def test_a_removed_finding_no_longer_speaks_for_the_file(model):
    scan = file(frame((LEFT, BENIGN), (RIGHT, MALIGNANT)))

    assert judge(scan, model, corrections=drawn(removed=[RIGHT])).overall["p_cohort"] == sigmoid(-1)
    assert judge(scan, model, corrections=drawn(removed=[LEFT, RIGHT])).overall == {}


@pytest.mark.parametrize("scan", [file(frame(doppler=True)), file(frame(), age=9), file(frame(plain=True))])
def test_no_box_gets_round_a_refusal(model, scan):
    judged = judge(scan, model, corrections=drawn(LEFT))

    assert judged.refusal
    assert (judged.nodules, judged.overall) == ([], {})


def test_a_scale_is_for_its_own_pane_and_never_replaces_the_files(model):
    panes = (PANES[0], Pane(box=PANES[1].box, spacing=PixelSpacing(x_mm=0.2, y_mm=0.1)))
    scan = with_scales(file(frame(panes=panes), pixel_aspect=0.5), [0.1, 0.9])

    left, right = sorted(judge(scan, model, corrections=drawn(LEFT, RIGHT)).nodules, key=lambda each: each.pane)

    assert (left.size_mm, left.scale_by_physician) == (pytest.approx((15, 5)), True)
    assert (right.size_mm, right.scale_by_physician) == (pytest.approx((20, 16)), False)


@pytest.mark.parametrize(("sign", "colour"), [(1, FOR_MALIGNANT), (-1, FOR_BENIGN)])
def test_the_heat_lies_on_what_the_classifier_responds_to(model, sign, colour):
    spot = Box(612, 280, 628, 296)

    def close_up(crops):
        return [np.array([sign * 3.0 * (crops.max() + 1.5 > 3 * np.median(crops + 1.5))]), undecided(crops)[1]]

    model = Model(model.bundle, {**model.networks, "close-up": close_up})
    shown = frame((RIGHT, BENIGN), (spot, MALIGNANT), panes=PANES)

    heat = heat_map(shown, judge(file(shown), model).nodules, 1.0, model)

    row, column = np.unravel_index(heat[..., 3].argmax(), heat.shape[:2])
    assert (column, row) == pytest.approx((620, 288), abs=25)
    assert tuple(heat[row, column, :3]) == colour
    assert not heat[380:, :, 3].any()
