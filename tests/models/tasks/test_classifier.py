"""The preprocessing and voting of the published ultrasound methods."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from isthmus.models.bundle import shipped_bundles
from isthmus.models.evidence.calibration import softmax
from isthmus.models.geometry import Box
from isthmus.models.tasks.classifier.enhancing import enhance, equalise_dynamically
from isthmus.models.tasks.classifier.preprocessing import View, square_picture
from isthmus.models.tasks.classifier.voting import average_probabilities
from isthmus.models.tasks.nodule.finding import ensemble_logit


@settings(derandomize=True, deadline=None)
@given(arrays(np.uint8, (12, 12)))
def test_equalising_never_swaps_two_shades_and_reaches_white(picture):
    equalised = equalise_dynamically(picture).ravel()
    assert (np.diff(equalised[picture.ravel().argsort()].astype(int)) >= 0).all()
    assert equalised.max() == 255


def test_a_large_dark_area_does_not_wash_out_a_small_bright_one():
    dark, bright = np.repeat(np.arange(10, 20), 950), np.repeat(np.arange(100, 150), 10)

    equalised = equalise_dynamically(np.concatenate([dark, bright]).astype(np.uint8)[None])[0]

    # Plain equalisation would squeeze the bright twentieth's 50 shades into 13.
    assert len(np.unique(equalised[len(dark) :])) == 50


def test_enhancing_calms_speckle_and_keeps_an_edge():
    clean = np.repeat([[70] * 32 + [170] * 32], 64, axis=0)
    noisy = (clean + np.random.default_rng(0).normal(0, 8, clean.shape)).astype(np.uint8)

    smooth, rough = (each.astype(float) for each in (enhance(noisy), equalise_dynamically(noisy)))

    assert np.abs(np.diff(smooth[:, :30])).mean() < 0.7 * np.abs(np.diff(rough[:, :30])).mean()
    assert (smooth[:, 32] - smooth[:, 31]).mean() > 0.8 * (smooth[:, 40:].mean() - smooth[:, :24].mean())


def test_a_crop_shows_the_true_shape_when_pixels_are_not_square():
    scan, nodule = np.zeros((200, 300), np.uint8), Box(100, 80, 160, 110)
    nodule.crop(scan)[:] = 255  # 60 × 30 pixels, each twice as tall as wide: a square.

    picture = square_picture(scan, nodule, View(subject="nodule", size=90), pixel_aspect=2) > 127

    assert (picture.any(axis=0).sum(), picture.any(axis=1).sum()) == (60, 60)


def test_probabilities_are_averaged_and_not_logits():
    votes = [np.log([0.99, 0.01]), np.log([0.5, 0.5]) + 7]
    assert softmax(average_probabilities(votes)) == pytest.approx([0.745, 0.255])


def test_a_nodule_gets_the_mean_probability_of_a_published_method_and_the_mean_logit_of_the_shipped_model():
    shipped = next(each.manifest for each in shipped_bundles() if each.manifest.task == "nodule")
    published = shipped.model_copy(update={"preprocessing": {"classifier": {}}})
    logits = {"sure": np.log(99), "unsure": 0.0}

    assert ensemble_logit(logits, published) == pytest.approx(np.log(0.745 / 0.255))
    assert ensemble_logit(logits, shipped) == pytest.approx(np.log(99) / 2)


def test_sure_votes_keep_their_order():
    sure, surer = (np.diff(average_probabilities([np.array([0.0, logit])])) for logit in (800, 900))
    assert (sure, surer) == (800, 900)
