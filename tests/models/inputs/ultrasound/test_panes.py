import csv

import cv2
import numpy as np
import pytest

from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.panes import find_scans
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from tests.models.inputs.samples import SCREEN_X, SCREEN_Y, on_screen, scan, through_jpeg
from tests.needs import shared_data


@pytest.mark.parametrize("saved", [np.copy, through_jpeg])
@pytest.mark.parametrize(("background", "chrome"), [(0, False), (0, True), (45, True), (255, False)])
def test_a_scan_is_found_inside_a_screen(background, chrome, saved):
    (box,) = find_scans(saved(on_screen(scan(), background=background, chrome=chrome)))
    assert box.iou(Box(SCREEN_X, SCREEN_Y, SCREEN_X + 718, SCREEN_Y + 500)) > 0.93


@pytest.mark.parametrize(("gap", "level"), [(0, 0), (3, 0), (2, 255), (20, 0)])
def test_panes_side_by_side_are_parted_where_they_meet(gap, level):
    dual = np.hstack([scan(0)[:, 100:500], np.full((500, gap), level, np.uint8), scan(1)[:, 200:600]])
    left, right = find_scans(through_jpeg(on_screen(dual)))
    assert (left.xmax, right.xmin) == pytest.approx((SCREEN_X + 400, SCREEN_X + 400 + gap), abs=5)


def test_four_panes_come_in_reading_order():
    a, b = scan(0)[:, 100:500], scan(1)[:, 200:600]
    corners = [(round(box.xmin, -2), round(box.ymin, -2)) for box in find_scans(np.block([[a, b], [b, a]]))]
    assert corners == [(0, 0), (400, 0), (0, 500), (400, 500)]


@pytest.mark.parametrize(
    "where", [np.s_[40:, 320:400], np.s_[60:120], np.s_[220:280]], ids=["shadow", "cyst", "vessel"]
)
def test_a_black_band_leaves_one_scan_whole(where):
    lit = np.ones((500, 718))
    lit[where] = 0
    (box,) = find_scans((scan() * cv2.blur(lit, (15, 15))).astype(np.uint8))
    assert box.iou(Box(0, 0, 718, 500)) > 0.95


def test_a_cursor_line_is_no_seam():
    assert len(find_scans(cv2.line(scan(), (359, 0), (359, 499), 255))) == 1


@pytest.mark.parametrize("level", [0, 16, 128, 255])
def test_a_blank_frame_has_no_panes(level):
    assert find_scans(np.full((500, 700), level, np.uint8)) == []


def test_a_screen_without_a_scan_has_no_panes():
    assert find_scans(on_screen(np.zeros((500, 700), np.uint8))) == []


def test_real_frames_are_neither_split_nor_cut():
    folder = shared_data("tn5000")
    for row in list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))[::10]:
        (box,) = find_scans(cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE))
        nodule = Box(*(int(row[edge]) for edge in Box._fields))
        assert box.intersection(nodule).area > 0.97 * nodule.area, row["file"]


@pytest.mark.parametrize(("name", "panes"), [("1_1", 1), ("69_3", 1), ("249_1", 2), ("106_1", 2), ("236_1", 2)])
def test_real_captures_lose_their_text_and_grey_bar(name, panes):
    frame = read_ultrasound(shared_data("ddti") / f"{name}.jpg").frames[0]
    assert len(frame.panes) == panes
    assert frame.panes[0].box.xmin > 28
    assert not frame.colour_doppler
