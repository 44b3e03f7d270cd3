import csv
import io
from datetime import date

import numpy as np
import pydicom
import pytest
from pydicom import uid

from isthmus.models.geometry import PixelSpacing
from isthmus.models.inputs.source import Patient, UnreadableError
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from tests.models.inputs.samples import dicom, region, scan
from tests.needs import shared_data

WHOLE = (0, 0, 717, 499)


def test_every_scanner_file_reads_as_expected():
    folder = shared_data("formats")
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        ultrasound = read_ultrasound(folder / row["file"])
        spacing = ultrasound.spacing
        assert (
            ultrasound.frames[0].grey.shape,
            ultrasound.frame_count,
            [f"{spacing.x_mm:.5f}", f"{spacing.y_mm:.5f}"] if spacing else ["", ""],
            ultrasound.colour_doppler,
        ) == (
            (int(row["rows"]), int(row["columns"])),
            int(row["frames"]),
            [row["mm_per_pixel_x"], row["mm_per_pixel_y"]],
            row["colour_doppler"] == "yes",
        ), row["file"]


@pytest.mark.parametrize("name", ["philips-cx50-palette", "aloka-dual-palette16"])
def test_byte_order_does_not_change_a_palette(name):
    folder = shared_data("formats/ultrasound")
    little, big = (read_ultrasound(folder / f"{name}{end}.dcm").frames[0] for end in ("", "-bigendian"))
    assert little.picture.max() > 200
    np.testing.assert_array_equal(little.picture, big.picture)


def test_a_file_that_makes_the_decoder_abort_is_only_unreadable(read):
    content = bytearray(shared_data("formats/ultrasound/philips-epiq-jpeg-lossless.dcm").read_bytes())
    content[content.rindex(b"\xff\xd8\xff") + 2] = 0  # The marker after the start of the image.
    with pytest.raises(UnreadableError, match="damaged"):
        read(content)


def test_a_palette_that_lacks_a_colour_is_damaged(read):
    tables = {f"{colour}PaletteColorLookupTableData": bytes(512) for colour in ("Red", "Blue")}
    with pytest.raises(UnreadableError, match="damaged"):
        read(dicom(scan(), photometric="PALETTE COLOR", RedPaletteColorLookupTableDescriptor=[256, 0, 16], **tables))


def test_video_inside_dicom_is_named_as_unsupported(read):
    dataset = pydicom.dcmread(io.BytesIO(dicom(scan())))
    dataset.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    dataset.PixelData = pydicom.encaps.encapsulate([b"video!"])
    dataset.save_as(buffer := io.BytesIO())
    with pytest.raises(UnreadableError, match=r"MPEG-4.* is not supported"):
        read(buffer.getvalue())


def test_each_pane_has_its_own_scale(read):
    regions = [region(718, 0, 1435, 499, cm=(0.02, 0.02)), region(*WHOLE)]
    ultrasound = read(dicom(np.hstack([scan(0), scan(1)]), SequenceOfUltrasoundRegions=regions))
    left, right = ultrasound.frames[0].panes
    assert (left.box.xmax, left.spacing.x_mm, right.box.xmin, right.spacing.x_mm) == (718, 0.1, 718, 0.2)
    assert ultrasound.spacing == left.spacing


@pytest.mark.parametrize(
    "tags",
    [
        {"SequenceOfUltrasoundRegions": [region(*WHOLE, cm=(0.01, -0.02))]},
        {"SequenceOfUltrasoundRegions": [region(*WHOLE, cm=(0.01, 0.02))] * 2},
        {"PixelSpacing": [0.2, 0.1]},
    ],
)
def test_oblong_pixels_keep_x_and_y_apart(read, tags):
    ultrasound = read(dicom(scan(), **tags))
    assert (ultrasound.spacing, ultrasound.pixel_aspect) == (PixelSpacing(x_mm=0.1, y_mm=0.2), 2)


@pytest.mark.parametrize(
    "tags",
    [
        {"SequenceOfUltrasoundRegions": [region(*WHOLE, units=0)]},
        {"SequenceOfUltrasoundRegions": [region(*WHOLE, cm=(0, 0))]},
        {"SequenceOfUltrasoundRegions": [region(*WHOLE, cm=(float("nan"), 0.01))]},
        {"SequenceOfUltrasoundRegions": [region(*WHOLE, cm=(0.09, 0.09))]},
        {"SequenceOfUltrasoundRegions": [region(*WHOLE), region(*WHOLE, cm=(0.02, 0.02))]},
        {"SequenceOfUltrasoundRegions": [region(0, 0, 1023, 767)], "PixelSpacing": [0.1, 0.1]},
        {"PixelSpacing": [1, 1]},
        {"PixelSpacing": [0.26, 0.26], "SOPClassUID": uid.SecondaryCaptureImageStorage},
    ],
    ids=["unitless", "zero", "nan", "45 cm deep", "contradicting", "resized", "default", "screen"],
)
def test_a_doubtful_scale_stays_unknown(read, tags):
    ultrasound = read(dicom(scan(), **tags))
    assert ultrasound.spacing is None
    assert [pane.spacing for pane in ultrasound.frames[0].panes] == [None]


def test_pixel_aspect_ratio_is_height_over_width(read):
    assert read(dicom(scan(), PixelAspectRatio=[4, 3])).pixel_aspect == 4 / 3


def test_a_colour_flow_region_is_doppler_even_when_stored_grey(read):
    regions = [region(*WHOLE), region(200, 100, 400, 300, data_type=2)]
    assert read(dicom(scan(), SequenceOfUltrasoundRegions=regions)).colour_doppler


def test_the_patient_is_read(read):
    tags = {"PatientID": "7", "IssuerOfPatientID": "H", "PatientName": "Test^Case^^", "PatientSex": "F"}
    patient = read(dicom(scan(), PatientBirthDate="19800302", StudyDate="20200302", **tags)).patient
    assert patient == Patient(
        id="7", issuer="H", name="Test Case", birth_date=date(1980, 3, 2), sex="female", age_years=40
    )


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize(
    ("tags", "age_years"),
    [
        ({"PatientAge": "009Y"}, 9),
        ({"PatientAge": "018M"}, 1.5),
        ({"PatientAge": "12"}, 12),
        ({"PatientBirthDate": "20020615", "StudyDate": "20200615"}, 18),
        ({"PatientBirthDate": "20020615", "StudyDate": "20200614"}, 17 + 11 / 12),
        ({"PatientBirthDate": "2010.01.30", "ContentDate": "2020.01.30"}, 10),
        ({"PatientAge": "000Y"}, None),
        ({"PatientBirthDate": "20200101", "StudyDate": "20200101"}, None),
        ({"PatientBirthDate": "00000000"}, None),
    ],
)
def test_age_is_at_the_exam(read, tags, age_years):
    assert read(dicom(scan(), **tags)).patient.age_years == pytest.approx(age_years)
