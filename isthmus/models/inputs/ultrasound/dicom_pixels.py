"""Decodes the chosen frames of an ultrasound DICOM file, and reads no others."""

from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels

from isthmus.models.inputs import limits
from isthmus.models.inputs.dicom import unsupported_encoding
from isthmus.models.inputs.gdcm_process import decode_apart
from isthmus.models.inputs.pixels import Decoded, to_eight_bits


def decode_dicom(path: Path, header: Dataset) -> Decoded:
    count = int(header.get("NumberOfFrames") or 1)
    limits.check_picture_size(width=header.Columns, height=header.Rows, frames=count)
    indices = limits.choose_frames(count, pixels_each=header.Columns * header.Rows)
    syntax = header.file_meta.TransferSyntaxUID
    plugin = _plugin_for(syntax)
    if plugin == "gdcm":
        frames = decode_apart(path, indices)
    else:  # Either way, pydicom gives YBR as RGB already.
        frames = list(iter_pixels(path, indices=indices, decoding_plugin=plugin, transfer_syntax_uid=syntax))
    if header.PhotometricInterpretation == "PALETTE COLOR":
        palette = _palette(header)
        pictures = [palette.take(frame, axis=0, mode="clip") for frame in frames]
    else:
        pictures = to_eight_bits(frames, inverted=header.PhotometricInterpretation == "MONOCHROME1")
    return Decoded(frame_count=count, pictures=dict(zip(indices, pictures, strict=True)))


def _plugin_for(syntax: uid.UID) -> str:
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError as error:
        raise unsupported_encoding(syntax) from error
    if not decoder.is_available:
        raise unsupported_encoding(syntax)
    return next((name for name in ("pillow", "pydicom", "gdcm") if name in decoder.available_plugins), "")


def _palette(header: Dataset) -> np.ndarray:
    """The 8-bit RGB colour of every stored value."""
    colours = apply_color_lut(np.arange(2 ** min(header.BitsAllocated, 16)), header)[:, :3]
    # pydicom 3.0 heeds the byte order of segmented tables, but not of plain ones.
    if "RedPaletteColorLookupTableData" in header and not header.file_meta.TransferSyntaxUID.is_little_endian:
        colours = colours.byteswap()
    return to_eight_bits([colours])[0]
