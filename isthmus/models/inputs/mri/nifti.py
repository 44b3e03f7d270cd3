"""NIfTI-1 and NIfTI-2 files, plain or gzipped, and the .bval files beside them."""

import gzip
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from nibabel import Nifti1Header, Nifti1Image, Nifti2Header

from isthmus.models.inputs.formats import damaged, failing_as_damaged
from isthmus.models.inputs.mri import names
from isthmus.models.inputs.mri.diffusion import nominal_b_values
from isthmus.models.inputs.mri.grid import Grid, Turn
from isthmus.models.inputs.mri.series_kinds import T2_NAME
from isthmus.models.inputs.mri.values import Series, SeriesKind, check_voxel_count
from isthmus.models.inputs.source import NamedFile, UnreadableError

MAX_HEADER_BYTES = 16 * 2**20
MAX_B_VALUE_FILE_BYTES = 64 * 1024
# Most programs leave the unit unset and mean millimetres. `Grid.checked` catches those that do not.
_MM_PER_UNIT = {"unknown": 1.0, "mm": 1.0, "meter": 1000.0, "micron": 0.001}
_NIFTI_TO_PATIENT = np.diag([-1.0, -1.0, 1.0, 1.0])  # NIfTI's x leads to the right and its y to the front.

Open = Callable[[], IO[bytes]]


@contextmanager
def _unpacked(open_file: Open) -> Iterator[Any]:
    with failing_as_damaged("NIfTI file"), open_file() as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        yield gzip.GzipFile(fileobj=file) if is_gzipped else file


def _header(file: IO[bytes]) -> Nifti1Header:
    """Unchecked, because nibabel would repair a voxel size of 0 to 1 mm."""
    head = file.read(Nifti2Header.sizeof_hdr)
    if head[344:347] == b"n+1":
        return Nifti1Header(head[: Nifti1Header.sizeof_hdr], check=False)
    if head[4:7] == b"n+2":
        return Nifti2Header(head, check=False)
    raise UnreadableError("This is no NIfTI file. Save it as one .nii or .nii.gz file.")


def _stored_grid(header: Nifti1Header, shape: tuple[int, ...]) -> Grid:
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
    to_mm = np.diag([*[_MM_PER_UNIT[header.get_xyzt_units()[0]]] * 3, 1])
    forms = [matrix for matrix, code in (header.get_sform(coded=True), header.get_qform(coded=True)) if code]
    if not forms:
        raise UnreadableError("It states no orientation, so left cannot be told from right. Convert it again.")
    grid, *others = (Grid(shape, _NIFTI_TO_PATIENT @ to_mm @ matrix).checked() for matrix in forms)
    for other in others:
        corners = np.c_[grid.corners, np.ones(8)].T
        if np.abs(grid.index_to_index_of(other) @ corners - corners).max() > 0.5:
            raise UnreadableError("Its two orientations, sform and qform, disagree. Convert it again.")
    return grid


def _slice_axis(grid: Grid) -> int:
    """Programs reorder a NIfTI file's axes freely. Slices are its coarse axis, or else they are taken as axial."""
    if grid.step_mm.max() > 1.1 * np.median(grid.step_mm):
        return int(grid.step_mm.argmax())
    return int(np.abs(grid.steps[:, 2] / grid.step_mm).argmax())


def _check_decoded_size(header: Nifti1Header, voxels: int, max_bytes: int) -> None:
    is_scaled = header.get_slope_inter() not in ((None, None), (1, 0))  # Then nibabel gives float64.
    if voxels * (8 if is_scaled else header.get_data_dtype().itemsize) > max_bytes:
        raise UnreadableError(f"It takes over {max_bytes // 2**20} MiB once unpacked. Save it with 8-bit integers.")


def read_volumes(open_file: Open, *, max_bytes: int = sys.maxsize) -> tuple[Grid, int, Callable[[], np.ndarray]]:
    """The upright grid, the number of volumes, and a function that decodes them."""
    with _unpacked(open_file) as file:
        header = _header(file)
        shape = (*header.get_data_shape(), 1, 1, 1)
        count = int(np.prod(shape[3:]))
        if min(shape) < 1 or not header.sizeof_hdr <= header.get_data_offset() <= MAX_HEADER_BYTES:
            raise damaged("NIfTI file")
        check_voxel_count(*shape)
        if header.get_data_dtype().kind not in "iuf":
            raise UnreadableError("It holds colours or complex numbers, not the scanner's magnitude signal.")
        _check_decoded_size(header, math.prod(shape), max_bytes)
        stored = _stored_grid(header, shape[:3])
    turn = Turn.upright(stored, slice_axis=_slice_axis(stored))

    def decode() -> np.ndarray:
        with _unpacked(open_file) as file:
            return turn.apply(np.moveaxis(header.data_from_fileobj(file).reshape(*shape[:3], count), 3, 0))

    return turn.grid, count, decode


def _read_b_values(path: Path) -> list[float]:
    """In a row or a column, with blanks, semicolons or commas between them."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_B_VALUE_FILE_BYTES).strip()
    words = re.split(r",?[\s;]+", text.rstrip(",;"))
    # A comma within a word is a decimal one, unless nothing else parts the values.
    words = words[0].split(",") if len(words) == 1 else [word.replace(",", ".") for word in words]
    grouped = any(re.fullmatch(r"[1-9]\.\d{3}", word) for word in words)
    if grouped and not any(re.match(r"\d{4}", word) for word in words):
        raise UnreadableError("Its .bval file seems to group thousands, as in 1,000. Write 1000.")
    try:
        return [float(word) for word in words]
    except ValueError:
        raise UnreadableError("Its .bval file is no list of numbers. Give one b-value for each volume.") from None


def _kind_by_name(name: str) -> SeriesKind:
    if names.is_mask(name):
        return "mask"
    if re.search(r"(?<![a-z])adc(?![a-z])", names.stem(name)):
        return "adc"
    return "t2" if T2_NAME.search(names.stem(name)) else "anatomical"


def read_nifti_series(file: NamedFile, b_value_file: Path | None) -> Series:
    grid, count, decode = read_volumes(lambda: file.path.open("rb"))
    kind, reported = _kind_by_name(file.name), _read_b_values(b_value_file) if b_value_file else []
    if count > 1 and not reported:
        raise UnreadableError(f"It holds {count} volumes but no b-values. Upload its .bval file with it.")
    if reported and len(reported) != count:
        raise UnreadableError(f"It holds {count} volumes, but its .bval file lists {len(reported)} b-values.")
    # dcm2niix gives a scanner's ADC map a .bval file too.
    is_diffusion = count > 1 or (any(reported) and kind != "adc")
    return Series(
        name=names.file_name(file.name),
        kind="dwi" if is_diffusion else kind,
        grid=grid,
        stored_b_values=tuple(nominal_b_values(reported)) if is_diffusion else (),
        decode=decode,
    )


def write_nifti(path: Path, volumes: np.ndarray, grid: Grid) -> None:
    """`volumes` is (slice, row, column), or has the volumes before those."""
    affine = _NIFTI_TO_PATIENT @ grid.index_to_patient[:, [2, 1, 0, 3]]
    image = Nifti1Image(volumes.T, affine)
    image.header.set_xyzt_units("mm")
    image.to_filename(path)
