"""Where a DICOM file says its scans are, and at what scale (PS3.3 C.8.5.5)."""

import math
from dataclasses import replace

from pydicom import Dataset

from isthmus.models.geometry import Box, PixelSpacing
from isthmus.models.inputs.ultrasound.values import Layout, Pane

_TWO_DIMENSIONAL = 1
_TISSUE, _COLOUR_FLOW = 1, 2
_CENTIMETRES = 3
# Outside these no scanner works, so the tags are wrong. A pixel of exactly 1 mm is a converter's default.
_FINEST_MM, _COARSEST_MM = 0.005, 1.0
_DEEPEST_MM = 400
_MOST_OBLONG_PIXEL = 4
_CORNERS = ("MinX0", "MinY0", "MaxX1", "MaxY1")


def layout_of(header: Dataset) -> Layout:
    picture = Box(0, 0, header.Columns, header.Rows)
    items = header.get("SequenceOfUltrasoundRegions") or []
    scans = [item for item in items if item.get("RegionSpatialFormat") == _TWO_DIMENSIONAL]
    tissue = [item for item in scans if item.get("RegionDataType") == _TISSUE]
    regions = _regions(tissue, picture) if items else _by_pixel_spacing(header, picture)
    spacing = regions[0].spacing if regions else None
    return Layout(
        regions=tuple(regions),
        pixel_aspect=spacing.y_mm / spacing.x_mm if spacing else _stated_aspect(header),
        colour_flow=any(item.get("RegionDataType") == _COLOUR_FLOW for item in scans),
    )


def _regions(items: list[Dataset], picture: Box) -> list[Pane]:
    regions = []
    for item in items:
        left, top, right, bottom = corners = [item.get(f"RegionLocation{corner}") for corner in _CORNERS]
        if not all(isinstance(corner, int) for corner in corners):
            continue
        # Corners are inclusive, but some scanners end one pixel past the picture. Further out, the
        # picture was cropped or resized after the tags were written, and none of them can be trusted.
        if right > picture.xmax or bottom > picture.ymax:
            return []
        box = Box(left, top, right + 1, bottom + 1).intersection(picture)
        if box.area:
            regions.append(Pane(box=box, spacing=_region_spacing(item, box)))
    return sorted(_without_overlaps(regions), key=lambda region: (region.box.ymin, region.box.xmin))


def _without_overlaps(regions: list[Pane]) -> list[Pane]:
    """Of regions that cover the same pixels the largest stays, with no scale if theirs disagree."""
    kept: list[Pane] = []
    for region in sorted(regions, key=lambda each: -each.box.area):
        over = [n for n, each in enumerate(kept) if each.box.intersection(region.box).area > region.box.area / 2]
        if not over:
            kept.append(region)
        elif region.spacing not in (None, kept[over[0]].spacing):
            kept[over[0]] = replace(kept[over[0]], spacing=None)
    return kept


def _region_spacing(item: Dataset, box: Box) -> PixelSpacing | None:
    if not item.get("PhysicalUnitsXDirection") == item.get("PhysicalUnitsYDirection") == _CENTIMETRES:
        return None
    # A negative step marks a mirrored axis.
    x_mm, y_mm = (abs(_number(item.get(f"PhysicalDelta{axis}"))) * 10 for axis in "XY")
    return _plausible(x_mm=x_mm, y_mm=y_mm, box=box)


def _by_pixel_spacing(header: Dataset, picture: Box) -> list[Pane]:
    """In a secondary capture, Pixel Spacing is too often a screen's or a printer's."""
    if "Ultrasound" not in getattr(header.get("SOPClassUID"), "name", ""):
        return []
    y_mm, x_mm = _pair(header, "PixelSpacing")
    return [Pane(box=picture, spacing=_plausible(x_mm=x_mm, y_mm=y_mm, box=picture))]


def _plausible(*, x_mm: float, y_mm: float, box: Box) -> PixelSpacing | None:
    in_range = all(_FINEST_MM <= mm < _COARSEST_MM for mm in (x_mm, y_mm))
    if in_range and _is_plausible_aspect(y_mm / x_mm) and y_mm * box.height <= _DEEPEST_MM:
        return PixelSpacing(x_mm=x_mm, y_mm=y_mm)
    return None


def _stated_aspect(header: Dataset) -> float:
    height, width = _pair(header, "PixelAspectRatio")
    return height / width if width and _is_plausible_aspect(height / width) else 1.0


def _is_plausible_aspect(aspect: float) -> bool:
    return 1 / _MOST_OBLONG_PIXEL <= aspect <= _MOST_OBLONG_PIXEL


def _pair(header: Dataset, keyword: str) -> tuple[float, float]:
    try:
        first, second = header[keyword].value
    except KeyError, TypeError, ValueError:
        return math.nan, math.nan
    return _number(first), _number(second)


def _number(value: object) -> float:
    return float(value) if isinstance(value, int | float) else math.nan
