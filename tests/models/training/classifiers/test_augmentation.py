import numpy as np

from isthmus.models.training.recipes.classifiers import augmentation

rng = np.random.default_rng


def bar():
    picture = np.zeros((64, 64), np.uint8)
    picture[26:34, 16:44] = 255
    return picture


def is_wide(picture):
    return (picture > 127).any(axis=0).sum() > (picture > 127).any(axis=1).sum()


def test_svd_keeps_the_look_and_changes_the_values():
    noisy = (0.8 * bar() + rng(0).uniform(0, 40, (64, 64))).astype(np.uint8)
    changed = augmentation.keep_singular_values(noisy, 0.25)

    assert np.corrcoef(noisy.ravel(), changed.ravel())[0, 1] > 0.97
    assert (changed != noisy).mean() > 0.8


def test_vgg16t_shows_all_eight_turns_and_mirrors_and_cnn_vgg_turns_nothing():
    corner = np.zeros((8, 8), np.uint8)
    corner[0, 1] = 255
    assert len({augmentation.turn_mirror_svd(corner, rng(seed)).argmax() for seed in range(60)}) == 8
    assert all(is_wide(augmentation.shift_shear_zoom(bar(), rng(seed))) for seed in range(60))


def test_a_mask_moves_with_its_picture():
    pairs = [augmentation.one_warp((bar(), bar()), rng(seed)) for seed in range(30)]

    assert all(np.array_equal(*pair) and not np.array_equal(pair[0], bar()) for pair in pairs)
    assert {is_wide(picture) for picture, _ in pairs} == {True, False}
