import numpy as np
import pytest

from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from isthmus.models.simulation.ultrasound import sample_picture, simulate_thyroid_frame


def core(**look):
    pixels, box = simulate_thyroid_frame(1, **look)
    return box.crop(pixels)[20:-20, 25:-25]


def test_the_seed_alone_decides_the_frame():
    first, again, other = (simulate_thyroid_frame(seed)[0] for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((500, 718), np.uint8)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_box_holds_a_nodule_of_the_asked_echogenicity():
    looks = ("anechoic", "very_hypoechoic", "hypoechoic", "isoechoic", "hyperechoic")
    assert (np.diff([core(echogenicity=look).mean() for look in looks]) > 10).all()


def test_shape_and_size_set_the_box():
    _, wide = simulate_thyroid_frame(1, size_px=150)
    _, tall = simulate_thyroid_frame(1, size_px=60, shape="taller_than_wide")
    assert (wide.width, tall.height) == pytest.approx((150, 60), rel=0.08)
    assert wide.width > wide.height
    assert tall.height > tall.width


def test_microcalcifications_are_bright_spots():
    assert core(microcalcifications=6).max() > core().max() + 40


def test_a_nodule_larger_than_the_lobe_is_an_error():
    with pytest.raises(ValueError, match="fits the lobe"):
        simulate_thyroid_frame(1, size_px=400)


def test_the_sample_reads_as_one_grey_scan(tmp_path):
    (tmp_path / "sample").write_bytes(sample_picture())
    (frame,) = read_ultrasound(tmp_path / "sample").frames
    assert [pane.box for pane in frame.panes] == [Box(0, 0, 718, 500)]
    assert not frame.colour_doppler
