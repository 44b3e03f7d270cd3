"""Decodes the frames of DICOM files, each with a decoder that is safe for it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import get_decoder, iter_pixels

from isthmus.models.inputs.dicom import unsupported_encoding
from isthmus.models.inputs.gdcm_process import decode_apart


def _plugin_for(syntax: uid.UID) -> str:
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError as error:
        raise unsupported_encoding(syntax) from error
    if not decoder.is_available:
        raise unsupported_encoding(syntax)
    return next((name for name in ("pillow", "pydicom", "gdcm") if name in decoder.available_plugins), "")


def decode_files(
    headers: Mapping[Path, Dataset], indices: list[int] | None = None
) -> Iterator[tuple[Path, list[np.ndarray]]]:
    """Each file's frames at `indices`, or all of them. YBR comes as RGB."""
    for_gdcm = []
    for path, header in headers.items():
        syntax = header.file_meta.TransferSyntaxUID
        if (plugin := _plugin_for(syntax)) == "gdcm":
            for_gdcm.append(path)
        else:
            yield path, list(iter_pixels(path, indices=indices, decoding_plugin=plugin, transfer_syntax_uid=syntax))
    if for_gdcm:
        yield from zip(for_gdcm, decode_apart(for_gdcm, indices), strict=True)
