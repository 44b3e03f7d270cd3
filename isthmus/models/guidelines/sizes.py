"""A nodule's diameters and volume."""

import math
from typing import Annotated

from pydantic import Field, computed_field

from isthmus.models.results import Frozen

Millimetres = Annotated[float, Field(gt=0, le=300, strict=True, allow_inf_nan=False)]
THRESHOLDS_MM = (5, 10, 15, 20, 25)  # Of all four systems.


class Diameters(Frozen):
    length_mm: float | None = Field(None, description="Head to foot, on the longitudinal view")
    width_mm: float | None = Field(None, description="Side to side, on the transverse view")
    depth_mm: float | None = Field(None, description="Front to back, along the beam")

    @property
    def all_mm(self) -> tuple[float | None, float | None, float | None]:
        return self.length_mm, self.width_mm, self.depth_mm

    @computed_field  # type: ignore[prop-decorator]
    @property
    def largest_mm(self) -> float | None:
        """Of those that are known."""
        return max((mm for mm in self.all_mm if mm), default=None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def volume_ml(self) -> float | None:
        """An ellipsoid's, with the factor π/6; null until all three diameters are known."""
        known = [mm for mm in self.all_mm if mm]
        return math.pi / 6 * math.prod(known) / 1000 if len(known) == 3 else None


def rounded_mm(mm: float) -> float:
    """To a tenth, or finer where a tenth would land on a threshold that the size itself is not on."""
    candidates = (round(mm, decimals) for decimals in (1, 2, 3))
    # Closer than that, the gap is an artefact of multiplying pixels by their size.
    return next((each for each in candidates if each and each not in THRESHOLDS_MM), round(mm, 3))
