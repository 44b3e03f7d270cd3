import itertools

import nibabel
import numpy as np
import pytest

from isthmus.models.inputs.mri.grid import transformed
from isthmus.models.inputs.source import UnreadableError
from tests.support.mri import exam_in

AFFINE = np.array([[2, 0, 0, 10], [0, 2.1, 0, 20], [0, 0, 5, 30], [0, 0, 0, 1]])
VOXELS = np.arange(120, dtype=np.int16).reshape(6, 5, 4)


def saved(folder, image, name="t2.nii.gz"):
    nibabel.save(image, folder / name)
    [series] = exam_in(folder).series
    return series


def test_niftis_right_and_front_are_the_patients_negative_x_and_y(tmp_path):
    series = saved(tmp_path, nibabel.Nifti1Image(VOXELS, AFFINE))
    [index] = np.argwhere(series.volumes[0] == VOXELS[1, 2, 3])
    assert transformed(series.grid.index_to_patient, index) == pytest.approx((-12, -24.2, 45))
    assert (series.kind, series.grid.shape) == ("t2", (4, 5, 6))


def test_all_48_ways_to_store_a_volume_read_alike(tmp_path):
    image = nibabel.Nifti1Image(VOXELS, AFFINE)
    plain = saved(tmp_path, image)
    volumes = plain.volumes
    for axes, signs in itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)):
        turned = saved(tmp_path, image.as_reoriented(np.transpose([axes, signs])))
        assert np.array_equal(turned.volumes, volumes)
        assert turned.grid.index_to_patient == pytest.approx(plain.grid.index_to_patient, abs=1e-4)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_units_scaling_byte_order_and_the_qform_are_heeded(tmp_path, kind):
    image = kind(VOXELS / 8, None, kind.header_class(endianness=">"))
    image.set_data_dtype(np.int16)
    image.set_qform(np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE, code=1)
    image.header.set_xyzt_units("meter")
    series = saved(tmp_path, image, "scan.nii")
    assert series.grid.step_mm == pytest.approx((5, 2.1, 2))
    assert series.volumes.max() == pytest.approx(119 / 8, rel=1e-3)


def test_an_unknown_or_doubtful_geometry_is_refused(tmp_path):
    mirrored, flat = nibabel.Nifti1Image(VOXELS, AFFINE), nibabel.Nifti1Image(VOXELS, None)
    mirrored.header.set_qform(np.diag([-1, 1, 1, 1]) @ AFFINE, code=1)
    in_metres = nibabel.Nifti1Image(VOXELS, np.diag([1e-3, 1e-3, 5e-3, 1]))
    for image, reason in [(mirrored, "disagree"), (flat, "no orientation"), (in_metres, "Check its spacing")]:
        with pytest.raises(UnreadableError, match=reason):
            saved(tmp_path, image)


def diffusion(folder, text):
    (folder / "DWI.bval").write_text(text, encoding="utf-8")
    return saved(folder, nibabel.Nifti1Image(np.tile(np.int16([30, 90, 60]), (4, 4, 2, 1)), AFFINE), "dwi.nii")


@pytest.mark.parametrize(
    "text",
    [
        "1000 0 500\n",
        "\ufeff1000\r\n0\r\n\r\n500\r\n",
        "1000,0,500",
        "1000, 0, 500",
        "1000,0;0,0;500,0;",
        "1000.000\t0.000\t500.000",
        "1e3 0 5.0e+02",
    ],
)
def test_b_values_as_people_save_them(tmp_path, text):
    series = diffusion(tmp_path, text)
    assert (series.b_values, series.volumes[:, 0, 0, 0].tolist()) == ([0, 500, 1000], [90, 60, 30])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0 500", "3 volumes, but its .bval file lists 2"),
        ("0 0.5 1", "Check their unit"),
        ("0 500 1,000", "group thousands"),
        ("0.000 500.000 1.000", "group thousands"),
        ("0 500 nan", "Check their unit"),
        ("b 500 1000", "no list of numbers"),
    ],
)
def test_doubtful_b_values_are_refused(tmp_path, text, reason):
    with pytest.raises(UnreadableError, match=reason):
        diffusion(tmp_path, text)


def test_volumes_without_b_values_are_refused(tmp_path):
    with pytest.raises(UnreadableError, match=r"Upload its \.bval file"):
        saved(tmp_path, nibabel.Nifti1Image(np.ones((4, 4, 2, 3), np.int16), AFFINE))


def test_a_damaged_header_gives_a_series_or_a_reason_and_never_a_crash(tmp_path):
    whole, rng, refused = nibabel.Nifti1Image(VOXELS, AFFINE).to_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(40, 330, 4)] = rng.integers(0, 256, 4)
        (tmp_path / "t2.nii").write_bytes(content.tobytes())
        try:
            assert np.isfinite(exam_in(tmp_path).series[0].volumes).all()
        except UnreadableError:
            refused += 1
    assert 0 < refused < 300
