import cv2
import numpy as np
import pytest

from isthmus.models.training.recipes.nodule.augmentation import splice


def scan_with_black_nodule(rng):
    height, width = rng.integers(60, 300, 2).tolist()
    mask = np.zeros((height, width), np.uint8)
    centre = int(rng.uniform(0.35, 0.65) * width), int(rng.uniform(0.35, 0.65) * height)
    cv2.circle(mask, centre, min(height, width) // 6, 255, -1)
    return np.where(mask, 0, rng.integers(80, 160)).astype(np.uint8), mask


@pytest.mark.parametrize("seed", range(20))
def test_a_spliced_scan_shows_both_nodules_round_and_where_their_masks_are(seed):
    rng = np.random.default_rng(seed)

    scan, *masks = splice(scan_with_black_nodule(rng), scan_with_black_nodule(rng), rng)

    first, second = (mask > 127 for mask in masks)
    assert not (first & second).any()
    assert scan[~(first | second)].mean() > 70
    for inside in (first, second):
        assert scan[inside].mean() < 15
        assert inside.any(axis=0).sum() == pytest.approx(inside.any(axis=1).sum(), rel=0.15)
