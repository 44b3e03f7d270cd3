import struct

import numpy as np
import pytest

from isthmus.models.inputs.mri.diffusion import fit_adc
from isthmus.models.inputs.mri.grid import transformed
from isthmus.models.inputs.source import UnreadableError
from tests.support.mri import T2_TAGS, dwi_series, exam_in, mr_file, mr_series

FLAT = np.ones((3, 4, 4))


def only_series(folder):
    [series] = exam_in(folder).series
    return series


@pytest.mark.parametrize(
    ("orientation", "step", "place", "plane"),
    [
        ((1, 0, 0, 0, 1, 0), (0, 0, 5), (22, 24, 35), "axial"),
        ((1, 0, 0, 0, 1, 0), (0, 0, -5), (22, 24, 25), "axial"),
        ((-1, 0, 0, 0, -1, 0), (0, 0, 5), (-2, 16, 35), "axial"),
        ((0, 1, 0, 1, 0, 0), (0, 0, 5), (14, 32, 35), "axial"),
        ((1, 0, 0, 0, 0, -1), (0, 5, 0), (22, 25, 26), "coronal"),
        ((0, 1, 0, 0, 0, -1), (-5, 0, 0), (5, 32, 26), "sagittal"),
        ((0.8, 0.6, 0, -0.6, 0.8, 0), (0, 0, 5), (17.2, 30.4, 35), "axial"),
    ],
)
def test_a_voxel_lands_where_its_tags_put_it(tmp_path, orientation, step, place, plane):
    volume = np.zeros((3, 5, 6))
    volume[1, 2, 4] = 7  # One step from the origin, then 2 rows of 2 mm and 4 columns of 3 mm.
    mr_series(tmp_path, volume, origin=(10, 20, 30), step=step, spacing=(2, 3), orientation=orientation)

    series = only_series(tmp_path)

    [index] = np.argwhere(series.volumes[0] == 7)
    assert transformed(series.grid.index_to_patient, index) == pytest.approx(place)
    assert (series.grid.plane, series.grid.voxel_mm3) == (plane, pytest.approx(30))


def test_an_axial_series_is_hung_with_the_patients_left_on_the_right(tmp_path):
    mr_series(tmp_path, FLAT, orientation=(0, -1, 0, -1, 0, 0), step=(0, 0, -3), spacing=(1, 2))
    assert only_series(tmp_path).grid.steps.tolist() == [[0, 0, 3], [0, 2, 0], [1, 0, 0]]


def test_positions_decide_and_not_names_numbers_or_thickness(tmp_path):
    for name, z in zip("abc", (12, 0, 6), strict=True):
        mr_file(tmp_path / name, np.full((4, 4), z), position=(0, 0, z), InstanceNumber=ord(name), SliceThickness=5)
    series = only_series(tmp_path)
    assert (series.volumes[0, :, 0, 0].tolist(), series.grid.step_mm[0]) == ([0, 6, 12], 6)


def test_each_image_has_its_own_rescale_and_directions_are_averaged_geometrically(tmp_path):
    images = [(0, 495, 2, 10), (995, 100, 1, 0), (1005, 100, 4, 0)]  # Signals of 1000, 100 and 400.
    for number, (b, stored, slope, intercept) in enumerate(images):
        tags = {"DiffusionBValue": float(b), "RescaleSlope": slope, "RescaleIntercept": intercept}
        mr_series(tmp_path, FLAT * stored, prefix=f"{number}-", **tags)
    series = only_series(tmp_path)
    assert series.b_values == [0, 1000]
    assert fit_adc(series.volumes, series.b_values) == pytest.approx(FLAT * np.log(1000 / 200) / 1000, rel=1e-5)


def siemens_block(b):
    return {
        "private": [
            (0x00190010, "LO", "OTHER"),
            (0x0019100C, "IS", 7),
            (0x00190011, "LO", "SIEMENS MR HEADER"),
            (0x0019110C, "IS", b),
        ]
    }


@pytest.mark.parametrize(
    "tags_for",
    [
        siemens_block,
        lambda b: {"Manufacturer": "Siemens Healthineers", "SequenceName": f"*ep_b{b}t"},
        lambda b: {"private": [(0x00430010, "LO", "GEMS_PARM_01"), (0x00431039, "IS", [10**9 + b, 8, 0, 0])]},
        lambda b: {"Manufacturer": "Philips", "private": [(0x20011003, "UN", struct.pack("<f", b))]},
        lambda b: {"Manufacturer": "Canon", "DiffusionBValue": float(b) or None},
        lambda b: {"Manufacturer": "TOSHIBA_MEC", "ImageComments": f"b={b}(0,0,1)" if b else None},
    ],
)
def test_each_makers_b_value_is_found(tmp_path, tags_for):
    for b in (0, 12_000):
        mr_series(tmp_path, FLAT, prefix=f"{b}-", **tags_for(b))
    assert only_series(tmp_path).b_values == [0, 12_000]


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        (T2_TAGS, "t2"),
        ({**T2_TAGS, "DiffusionBValue": 0.0}, "t2"),
        ({**T2_TAGS, "EchoTime": 12, "SeriesDescription": "after t2"}, "anatomical"),
        ({**T2_TAGS, "ScanningSequence": ["EP", "SE"]}, "anatomical"),
        ({"SeriesDescription": "Ax T2 FSE"}, "t2"),
        ({"DiffusionBValue": 800.0, "ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "TRACEW"]}, "dwi"),
        ({"DiffusionBValue": 800.0, "SeriesDescription": "DWI with ADC"}, "dwi"),
        ({"DiffusionBValue": 800.0, "ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}, "adc"),
        ({"DiffusionBValue": 1400.0, "ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "CALC_BVALUE"]}, "derived"),
        ({"DiffusionBValue": 800.0, "ImageType": ["DERIVED", "SECONDARY", "PROCESSED"]}, "derived"),
    ],
)
def test_what_a_series_shows(tmp_path, tags, kind):
    mr_series(tmp_path, FLAT, **tags)
    assert only_series(tmp_path).kind == kind


def test_copies_and_a_map_within_the_series_are_left_out(tmp_path):
    [first, *_] = dwi_series(tmp_path, FLAT * 1e-3)
    (tmp_path / "copy").write_bytes(first.read_bytes())
    mr_series(tmp_path, FLAT, series=2, DiffusionBValue=1000.0, ImageType=["ORIGINAL", "PRIMARY", "ADC_UNSPECIFIED"])
    assert only_series(tmp_path).stored_b_values == (0, 500, 1000)


@pytest.mark.parametrize(
    ("lost", "reason"), [("1-2.dcm", "not all have the same b-values"), ("?-2.dcm", "unevenly spaced")]
)
def test_a_series_with_images_missing_is_refused(tmp_path, lost, reason):
    dwi_series(tmp_path, np.full((5, 4, 4), 1e-3))
    for path in tmp_path.glob(lost):
        path.unlink()
    with pytest.raises(UnreadableError, match=reason):
        exam_in(tmp_path)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({}, {}, "no b-values to tell them apart"),
        ({"DiffusionBValue": 800.0}, {}, "have no b-value"),
        ({}, {"orientation": (0, 1, 0, 0, 0, -1)}, "differ in size or direction"),
        ({}, {"PixelSpacing": None}, "how large its pixels are"),
        ({}, {"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "does not say how many slices"),
        ({"DiffusionBValue": 0.0}, {"DiffusionBValue": 800.0, "origin": (2, 0, 0)}, "shifted"),
        ({"DiffusionBValue": 0.0}, {"DiffusionBValue": 8e8}, "Check their unit"),
        ({}, {"PatientID": "B"}, "different patients"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, first, second, reason):
    mr_series(tmp_path, FLAT, prefix="a", **first)
    mr_series(tmp_path, FLAT, prefix="b", **second)
    with pytest.raises(UnreadableError, match=reason):
        exam_in(tmp_path)


def test_a_series_past_the_limit_is_refused_by_its_header(tmp_path):
    mr_series(tmp_path, FLAT, Rows=8000, Columns=8000)
    with pytest.raises(UnreadableError, match="100 million voxels"):
        exam_in(tmp_path)


def test_a_file_whose_later_tags_are_damaged_costs_only_itself(tmp_path):
    first, *_ = mr_series(tmp_path / "t2", FLAT, **T2_TAGS)
    header = first.read_bytes().partition(b"\xe0\x7f\x10\0")[0]
    (tmp_path / "cut").write_bytes(header + b"\0\x52\x30\x92SQ\0\0\xff\xff\xff\xff\xfe\xff")

    exam = exam_in(tmp_path)

    assert [each.kind for each in exam.series] == ["t2"]
    assert [(each.name, "damaged" in each.reason) for each in exam.unread] == [("cut", True)]
