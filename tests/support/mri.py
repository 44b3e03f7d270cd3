"""Small MRI files whose right answers can be worked out on paper."""

import gzip
import io
from pathlib import Path

import nibabel
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from isthmus.models.analysis import analyse
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.mri.exam import read_exam
from isthmus.models.request import Request

AXIAL = (1, 0, 0, 0, 1, 0)
T2_TAGS = {"EchoTime": 100, "RepetitionTime": 4000, "ScanningSequence": "SE"}


def mr_file(path, pixels, *, position, series=1, spacing=(1, 1), orientation=AXIAL, private=(), **tags):
    """`spacing` is between rows, then columns. A tag set to None is left out."""
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    header.set_pixel_data(np.rint(pixels).astype(np.uint16), "MONOCHROME2", 16)
    defaults = {
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "PatientID": "A",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": f"1.2.3.{series}",
        "SeriesNumber": series,
        "FrameOfReferenceUID": "1.2.4",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ImagePositionPatient": [round(float(each), 6) for each in position],
        "ImageOrientationPatient": list(orientation),
        "PixelSpacing": list(spacing),
    }
    header.update({keyword: value for keyword, value in {**defaults, **tags}.items() if value is not None})
    for tag, representation, value in private:
        header.add_new(tag, representation, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)
    return path


def mr_series(folder, volume, *, origin=(0, 0, 0), step=(0, 0, 3), prefix="", **tags):
    return [
        mr_file(folder / f"{prefix}{index}.dcm", pixels, position=np.add(origin, np.multiply(step, index)), **tags)
        for index, pixels in enumerate(volume)
    ]


def dwi_series(folder, adc, b_values=(0, 500, 1000), *, series=2, **tags):
    return [
        path
        for number, b in enumerate(b_values)
        for path in mr_series(
            folder, 50_000 * np.exp(-b * adc), prefix=f"{number}-", series=series, DiffusionBValue=float(b), **tags
        )
    ]


def paper_exam(folder, **tags):
    """Both series span x and y from 0 to 40 mm and z from 0 to 12 mm, T2 with 1 mm pixels and diffusion with 2 mm.

    The ADC is 2e-3 but for a block of 1e-3 at x 24 to 32, y 4 to 10 and z 3 to 9: 288 mm³, or 24 diffusion voxels.
    """
    t2, adc = np.full((4, 40, 40), 100), np.full((4, 20, 20), 2e-3)
    t2[1:3, 4:10, 24:32], adc[1:3, 2:5, 12:16] = 900, 1e-3
    return [
        *mr_series(folder / "t2", t2, origin=(0.5, 0.5, 1.5), **T2_TAGS, **tags),
        *dwi_series(folder / "dwi", adc, origin=(1, 1, 1.5), spacing=(2, 2), **tags),
    ]


def rectangle(slices, x, y):
    points = [[x[0], y[0]], [x[1], y[0]], [x[1], y[1]], [x[0], y[1]]]
    return {"series": 0, "outlines": [{"slice": each, "points": points} for each in slices]}


BLOCK = rectangle([1, 2], x=(24, 32), y=(4, 10))
# The T2 grid as NIfTI states it, whose x and y lead the other way.
T2_AFFINE = np.array([[-1, 0, 0, -0.5], [0, -1, 0, -0.5], [0, 0, 3, 1.5], [0, 0, 0, 1]])


def block_mask():
    """Indexed as NIfTI does: column, row, slice."""
    inside = np.zeros((40, 40, 4), np.uint8)
    inside[24:32, 4:10, 1:3] = 1
    return nibabel.Nifti1Image(inside, T2_AFFINE)


def nifti_bytes(image):
    return gzip.compress(image.to_bytes())


def uploads(paths):
    return [("files", (Path(path).name, io.BytesIO(Path(path).read_bytes()))) for path in paths]


def exam_in(*paths):
    return read_exam(files_under(paths))


def analysed(folder, models=None, patient=None, **options):
    [source] = gather_sources(files_under([folder]), folder / "scratch")
    return analyse(source, models or {}, Request(options=options, **({"patient": patient} if patient else {})))
