"""Decodes the chosen frames of an ultrasound DICOM file, and reads no others."""

from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from isthmus.models.inputs import limits
from isthmus.models.inputs.dicom_frames import decode_files
from isthmus.models.inputs.pixels import ChooseFrames, Decoded, to_eight_bits


def decode_dicom(path: Path, header: Dataset, choose: ChooseFrames = limits.choose_frames) -> Decoded:
    count = int(header.get("NumberOfFrames") or 1)
    limits.check_picture_size(width=header.Columns, height=header.Rows, frames=count)
    indices = choose(count, header.Columns * header.Rows)
    [(_, frames)] = decode_files({path: header}, indices)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        palette = _palette(header)
        pictures = [palette.take(frame, axis=0, mode="clip") for frame in frames]
    else:
        pictures = to_eight_bits(frames, inverted=header.PhotometricInterpretation == "MONOCHROME1")
    if pictures[0].shape[2:] not in ((), (3,)):
        raise ValueError("The picture is neither grey nor of three colours.")
    return Decoded(frame_count=count, pictures=dict(zip(indices, pictures, strict=True)))


def _palette(header: Dataset) -> np.ndarray:
    """The 8-bit RGB colour of every stored value."""
    colours = apply_color_lut(np.arange(2 ** min(header.BitsAllocated, 16)), header)[:, :3]
    # pydicom 3.0 heeds the byte order of segmented tables, but not of plain ones.
    if "RedPaletteColorLookupTableData" in header and not header.file_meta.TransferSyntaxUID.is_little_endian:
        colours = colours.byteswap()
    return to_eight_bits([colours])[0]
