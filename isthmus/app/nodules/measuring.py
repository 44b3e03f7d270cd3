"""What a nodule's views measure. The physician's own entries always win."""

from collections.abc import Sequence

from isthmus.app.nodules.findings import Sighting
from isthmus.app.nodules.tables import Nodule, Plane
from isthmus.models.guidelines.descriptors import Shape
from isthmus.models.guidelines.sizes import Diameters, rounded_mm

DIAMETERS = tuple(Diameters.model_fields)


def _in_plane(sightings: Sequence[Sighting], plane: Plane) -> list[Sighting]:
    return [each for each in sightings if each.indices and each.view and each.view.plane == plane]


def _measured_mm(sightings: Sequence[Sighting], plane: Plane) -> tuple[float, float] | tuple[None, None]:
    """Across the beam and along it, both from the one frame with the longest diameter."""
    sizes = [finding.size_mm for each in _in_plane(sightings, plane) for finding in each.findings if finding.size_mm]
    if not sizes:
        return None, None
    across, along = max(sizes, key=max)
    return rounded_mm(across), rounded_mm(along)


def diameters(nodule: Nodule, sightings: Sequence[Sighting]) -> Diameters:
    """A view of unknown plane measures nothing, since its width could be either of two diameters."""
    width, depth = _measured_mm(sightings, "transverse")
    length, depth_lengthwise = _measured_mm(sightings, "longitudinal")
    return Diameters(
        length_mm=nodule.length_mm or length,
        width_mm=nodule.width_mm or width,
        depth_mm=nodule.depth_mm or depth or depth_lengthwise,
    )


def measured_shape(size: Diameters, sightings: Sequence[Sighting]) -> Shape | None:
    """A transverse view has a shape even where its scale is unknown. Equal height and width is not taller."""
    if size.width_mm and size.depth_mm:
        width, height = size.width_mm, size.depth_mm
    elif transverse := _in_plane(sightings, "transverse"):
        widest = max(transverse, key=lambda each: each.largest.box.area)
        width, height = widest.largest.box.width, widest.largest.box.height * widest.result.pixel_aspect
    else:
        return None
    return "taller_than_wide" if height > width else "wider_than_tall"
