"""Small files that claim to be, or unpack to, far more than the limits allow."""

import gzip
import io
import struct
import zipfile
import zlib

import nibabel
import numpy as np
from PIL import Image
from pydicom import dcmread, encaps, uid

from tests.fuzz.seeds import saved, zipped
from tests.models.inputs.samples import dicom, encoded

DOT = np.zeros((8, 8), np.uint8)


def _png(width, height):
    content = encoded(DOT)
    chunk = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:]


def _jpeg(side):
    content = encoded(DOT, "JPEG")
    at = content.index(b"\xff\xc0") + 5
    return content[:at] + struct.pack(">HH", side, side) + content[at + 4 :]


def _jpeg_in_dicom(side):
    dataset = dcmread(io.BytesIO(dicom(DOT)))
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.PixelData = encaps.encapsulate([_jpeg(side)])
    return saved(dataset)


def _animation(frames):
    content = encoded(np.zeros((1000, 1000), np.uint8), save_all=True, append_images=[Image.new("L", (1000, 1000), 1)])
    at = content.index(b"acTL")
    chunk = b"acTL" + struct.pack(">II", frames, 0)
    return content[:at] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[at + 16 :]


def _tiff_pages(pages):
    """All of them show the same eight by eight pixels."""
    tags = {256: 8, 257: 8, 258: 8, 262: 1, 273: 8, 279: 64}
    page = struct.pack("<H", len(tags)) + b"".join(
        struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items()
    )
    ends = [*(72 + number * (len(page) + 4) for number in range(1, pages)), 0]
    return b"II*\0" + struct.pack("<I", 72) + bytes(64) + b"".join(page + struct.pack("<I", end) for end in ends)


def _volume(side):
    header = nibabel.Nifti1Header()
    header.set_data_shape((side,) * 3)
    header.set_sform(np.eye(4), 1)
    header["vox_offset"] = 352
    return gzip.compress(header.binaryblock + bytes(2**20))


def _workbook(sheet, seeds):
    with zipfile.ZipFile(io.BytesIO(seeds["labs.xlsx"]["labs.xlsx"])) as book:
        return zipped({name: sheet if "sheet1" in name else book.read(name) for name in book.namelist()})


def oversized(seeds):
    zeros, with_patient = bytes(70 * 2**20), dicom(DOT, PatientName="Planted", StudyInstanceUID="1.2")
    return {
        "PNG of 10 gigapixels": _png(100_000, 100_000),
        "PNG of 26 megapixels": _png(5100, 5100),
        "JPEG of 4 gigapixels": _jpeg(65_000),
        "DICOM of 4 gigapixels": dicom(DOT, Rows=65_535, Columns=65_535),
        "DICOM that hides such a JPEG": _jpeg_in_dicom(65_000),
        "DICOM loop of 2 billion frames": dicom(DOT, NumberOfFrames=2**31 - 1),
        "DICOM that is 70 MB of zeros from its patient on": with_patient[: with_patient.index(b"Planted")] + zeros,
        "DICOM that is 70 MB of zeros from its size on": with_patient[: with_patient.index(b"\x28\0\0\x01")] + zeros,
        "Animation of a million frames": _animation(10**6),
        "TIFF of 200,000 pages": _tiff_pages(200_000),
        "NIfTI of 27 billion voxels": _volume(3000),
        "Zip of 70 MB of zeros": zipped({"a.png": zeros}),
        "Zip of 50,000 files": zipped(dict.fromkeys(map(str, range(50_000)), b"")),
        "Zip in a zip": zipped({"a.zip": seeds["exam.zip"]["exam.zip"]}),
        "Workbook of 70 MB of zeros": _workbook(zeros, seeds),
        "Table of a million rows": b"age,tsh\n" + b"4,1\n" * 10**6,
        "JSON nested 7,000 deep": b'{"labs":' * 7000 + b"1" + b"}" * 7000,
    }
