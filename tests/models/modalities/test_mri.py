"""Measures in `paper_exam`, whose docstring gives the answers."""

import nibabel
import numpy as np
import pytest

from tests.support.mri import (
    BLOCK,
    T2_AFFINE,
    T2_TAGS,
    analysed,
    block_mask,
    dwi_series,
    mr_series,
    paper_exam,
    rectangle,
)

ELSEWHERE = nibabel.affines.from_matvec(np.eye(3), (0, 0, 30))
ONE_ADC = np.full((4, 20, 20), 1.5e-3)


@pytest.fixture
def exam(tmp_path):
    paper_exam(tmp_path)
    return tmp_path


def assert_is_the_block(nodule):
    assert nodule.volume_ml == pytest.approx(0.288)
    assert [each.b_values for each in nodule.adc] == [[0, 500, 1000], [0, 500], [0, 1000]]
    for each in nodule.adc:
        assert (each.voxels, each.minimum, each.maximum) == pytest.approx((24, 1e-3, 1e-3), rel=1e-3)


def test_outlines_on_t2_measure_the_diffusion_voxels_beneath(exam):
    result = analysed(exam, mark=BLOCK)
    assert_is_the_block(result.nodule)
    assert (result.status, result.opinions, result.unanswered[0].model) == ("ok", [], None)


def test_outlines_stay_on_the_series_that_they_were_drawn_on(exam):
    assert_is_the_block(analysed(exam, mark={**rectangle([1, 2], x=(12, 16), y=(2, 5)), "series": 1}).nodule)


def test_statistics_of_a_mark_that_is_a_quarter_outside_the_block(exam):
    fit = analysed(exam, mark=rectangle([1], x=(26, 34), y=(4, 10))).nodule.adc[0]
    assert (fit.mean, fit.sd, fit.median, fit.p90) == pytest.approx((1.25e-3, 3**0.5 / 4e3, 1e-3, 2e-3), rel=1e-3)


@pytest.mark.parametrize(
    "stored",
    [
        block_mask(),
        block_mask().as_reoriented(np.array([[2, -1], [0, 1], [1, -1]])),
        block_mask().slicer[20:36, 2:12, 1:4],
        nibabel.Nifti1Image(block_mask().get_fdata() * 255, T2_AFFINE),
    ],
)
def test_a_mask_is_placed_by_its_geometry(exam, stored):
    nibabel.save(stored, exam / "Nodule_mask.nii.gz")
    assert_is_the_block(analysed(exam).nodule)


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        (nibabel.Nifti1Image(block_mask().get_fdata(), np.eye(4)), "not its place in the patient"),
        (nibabel.Nifti1Image(np.ones((3, 3, 3)), ELSEWHERE @ T2_AFFINE), "outside these images"),
        (nibabel.Nifti1Image(block_mask().get_fdata().cumsum(axis=0), T2_AFFINE), "several labels"),
        (nibabel.Nifti1Image(np.zeros((40, 40, 4)), T2_AFFINE), "encloses no voxel"),
    ],
)
def test_a_mask_that_does_not_fit_gives_a_reason_and_no_measure(exam, stored, reason):
    nibabel.save(stored, exam / "mask.nii")
    result = analysed(exam)
    assert (result.status, result.nodule) == ("ok", None)
    assert reason in result.mark_problem


@pytest.mark.parametrize(
    "mark", [rectangle([4], (1, 5), (1, 5)), rectangle([0], (1, 50), (1, 5)), {**BLOCK, "series": 2}]
)
def test_outlines_outside_the_exam_are_not_measured(exam, mark):
    result = analysed(exam, mark=mark)
    assert result.mark_problem and not result.nodule


def test_a_mark_that_diffusion_covers_in_part_has_a_volume_and_no_adc(exam):
    for path in (exam / "dwi").glob("*-[23].dcm"):
        path.unlink()
    nodule = analysed(exam, mark=BLOCK).nodule
    assert (nodule.volume_ml, nodule.adc) == (pytest.approx(0.288), [])
    assert "reaches past the diffusion series" in nodule.why_no_adc


def test_between_two_diffusion_series_the_physician_chooses(exam):
    dwi_series(exam / "again", ONE_ADC, (0, 800), series=3, origin=(1, 1, 1.5), spacing=(2, 2))
    assert "2 diffusion series" in analysed(exam, mark=BLOCK).nodule.why_no_adc
    assert analysed(exam, mark=BLOCK, dwi=2).nodule.adc[0].mean == pytest.approx(1.5e-3, rel=1e-3)
    assert "no diffusion series of this exam" in analysed(exam, mark=BLOCK, dwi=0).nodule.why_no_adc


def test_other_planes_derived_and_broken_series_do_not_get_in_the_way(exam):
    mr_series(
        exam / "coronal", np.ones((2, 4, 4)), series=3, orientation=(1, 0, 0, 0, 0, -1), step=(0, 3, 0), **T2_TAGS
    )
    dwi_series(exam / "computed", ONE_ADC, (1400,), series=4, ImageType=["DERIVED", "PRIMARY", "CALC_BVALUE"])
    mr_series(exam / "screenshot", np.ones((1, 4, 4)), series=5, PixelSpacing=None)
    result = analysed(exam, mark=BLOCK)
    assert_is_the_block(result.nodule)
    assert (result.t2, result.dwi, [each.name for each in result.unread_series]) == (0, 1, ["Series 5"])


def test_series_in_different_frames_of_reference_are_not_laid_over_each_other(tmp_path):
    mr_series(tmp_path / "t2", np.ones((4, 40, 40)), origin=(0.5, 0.5, 1.5), FrameOfReferenceUID="1.9", **T2_TAGS)
    dwi_series(tmp_path / "dwi", ONE_ADC, spacing=(2, 2))
    result = analysed(tmp_path, mark=BLOCK)
    assert (result.t2, result.nodule) == (None, None)
    assert "positioned anew" in result.why_no_t2 and "does not align" in result.mark_problem
    nibabel.save(block_mask(), tmp_path / "mask.nii")
    assert "does not align" in analysed(tmp_path).mark_problem


def test_truncated_pixels_make_the_exam_unreadable(exam):
    path = exam / "dwi" / "0-0.dcm"
    path.write_bytes(path.read_bytes()[:-100])
    result = analysed(exam, mark=BLOCK)
    assert result.status == "unreadable" and "damaged" in result.reason
