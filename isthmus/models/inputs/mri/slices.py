"""The slices in one DICOM file, be it classic, a Siemens mosaic or enhanced."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue

from isthmus.models.inputs.mri import vendors
from isthmus.models.inputs.mri.values import check_voxel_count
from isthmus.models.inputs.source import UnreadableError


@dataclass(frozen=True, kw_only=True, eq=False)
class Slice:
    path: Path
    header: Dataset
    frame: int
    corner: tuple[int, int] = (0, 0)  # The row and column at which it starts in that frame.
    shape: tuple[int, int]
    position: np.ndarray  # Of its first pixel's centre.
    steps: np.ndarray  # The ways in millimetres to the next row and to the next column.
    stated_step_mm: float | None  # To the next slice.
    slope: float
    intercept: float
    b_value: float | None
    image_type: frozenset[str]

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(self.steps[1], self.steps[0])
        return normal / np.linalg.norm(normal)


def group_of(header: Dataset, frame: int, sequence: str) -> Dataset:
    """A frame's functional group (PS3.3 C.7.6.16). A classic file holds the same tags at its top level."""
    for groups, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if header.get(groups) and (items := header.get(groups)[index].get(sequence)):
            return items[0]
    return header


def words_of(value: object) -> frozenset[str]:
    """Of a tag with one or many code strings."""
    return frozenset(str(each).strip().upper() for each in (value if isinstance(value, MultiValue) else [value or ""]))


def slices_in(path: Path, header: Dataset) -> Iterator[Slice]:
    frames = int(header.get("NumberOfFrames") or 1)
    check_voxel_count(frames, header.Rows, header.Columns)
    if header.get("SamplesPerPixel", 1) != 1 or header.get("PhotometricInterpretation") == "PALETTE COLOR":
        raise UnreadableError("It holds colour pictures, not the scanner's signal.")
    if frames > 1 and len(header.get("PerFrameFunctionalGroupsSequence") or ()) != frames:
        raise _no_geometry()
    for frame in range(frames):
        whole = _frame(path, header, frame)
        yield from _tiles(whole) if "MOSAIC" in whole.image_type else [whole]


def _no_geometry() -> UnreadableError:
    return UnreadableError(
        "It does not say where its slices lie or how large its pixels are. Export the scanner's original images."
    )


def _frame(path: Path, header: Dataset, frame: int) -> Slice:
    def group(sequence: str) -> Dataset:
        return group_of(header, frame, sequence)

    measures, rescale = group("PixelMeasuresSequence"), group("PixelValueTransformationSequence")
    position = group("PlanePositionSequence").get("ImagePositionPatient")
    orientation = group("PlaneOrientationSequence").get("ImageOrientationPatient")
    if not (position and orientation and measures.get("PixelSpacing")):
        raise _no_geometry()
    # PS3.3 C.7.6.2.1.1: the first direction runs along a row, but the first spacing lies between rows.
    along_row, along_column = directions = np.array(orientation, float).reshape(2, 3)
    if not np.allclose(directions @ directions.T, np.eye(2), atol=0.01):
        raise _no_geometry()
    between_rows, between_columns = map(float, measures.PixelSpacing)
    if min(between_rows, between_columns) <= 0:
        raise _no_geometry()
    stated_step = measures.get("SpacingBetweenSlices") or header.get("SpacingBetweenSlices")
    kind = group("MRImageFrameTypeSequence")
    return Slice(
        path=path,
        header=header,
        frame=frame,
        shape=(header.Rows, header.Columns),
        position=np.array(position, float).reshape(3),
        steps=np.array([along_column * between_rows, along_row * between_columns]),
        stated_step_mm=abs(float(stated_step or measures.get("SliceThickness") or 0)) or None,
        slope=float(rescale.get("RescaleSlope") or 1),
        intercept=float(rescale.get("RescaleIntercept") or 0),
        b_value=vendors.b_value_of(header, group("MRDiffusionSequence")),
        image_type=words_of(kind.get("FrameType") or header.get("ImageType"))
        | words_of(kind.get("ComplexImageComponent")),
    )


def _unknown_layout() -> UnreadableError:
    return UnreadableError(
        "It is a Siemens mosaic that does not say how many slices it holds or in which order. "
        "Export it with its private tags, or as single slices."
    )


def _tiles(mosaic: Slice) -> Iterator[Slice]:
    """A mosaic holds a volume's slices row by row, and states a position as if it were one huge centred slice."""
    header, protocol = mosaic.header, vendors.siemens_protocol(mosaic.header)
    in_image_header = next(iter(vendors.siemens_image_value(header, "NumberOfImagesInMosaic")), None)
    count = int(vendors.siemens_tile_count(header) or in_image_header or protocol.get("lSize", 0))
    side = math.ceil(math.sqrt(count))
    if not count or header.Rows % side or header.Columns % side:
        raise _unknown_layout()
    rows, columns = header.Rows // side, header.Columns // side
    first = mosaic.position + np.array([header.Rows - rows, header.Columns - columns]) / 2 @ mosaic.steps
    step = _step_between_tiles(mosaic, first, count, protocol)
    for tile in range(count):
        corner = tile // side * rows, tile % side * columns
        yield replace(mosaic, corner=corner, shape=(rows, columns), position=first + tile * step)


def _step_between_tiles(mosaic: Slice, first: np.ndarray, count: int, protocol: dict[str, float]) -> np.ndarray:
    """Tiles may run either way. The first lies at one end of the protocol's stack, so they lead to the other."""
    normal = mosaic.normal
    if count > 1 and any(name.startswith(f"asSlice[{count - 1}].sPosition") for name in protocol):
        ends = [  # The protocol leaves out a coordinate that is 0.
            [protocol.get(f"asSlice[{index}].sPosition.d{axis}", 0) for axis in ("Sag", "Cor", "Tra")]
            for index in (0, count - 1)
        ]
        near, far = sorted((ends - first) @ normal, key=abs)
        if abs(near) < 0.5 * abs(far - near) / (count - 1):
            return normal * (far - near) / (count - 1)
    stated_normal = vendors.siemens_image_value(mosaic.header, "SliceNormalVector")
    renumbered = any(protocol[name] for name in protocol if name.startswith("ucImageNumb"))
    step_mm = abs(float(mosaic.header.get("SpacingBetweenSlices") or 0))
    if len(stated_normal) != 3 or renumbered or not step_mm:
        raise _unknown_layout()
    return normal * np.sign(normal @ stated_normal) * step_mm
