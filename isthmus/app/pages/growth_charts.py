"""The geometry of `templates/followup/figures.html`, in SVG units with y downwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from isthmus.app.followup.views import Appearance
from isthmus.app.nodules.views import Picture
from isthmus.app.wording import millilitres
from isthmus.models.guidelines.growth import LEAST_VOLUME_RATIO
from isthmus.models.guidelines.sizes import rounded_mm

WIDTH, HEIGHT = 400, 130
LABEL_WIDTH = 62
FIELD_PER_NODULE = 2.0  # How much wider a close-up is than the largest nodule in it.
LEAST_FIELD_MM = 25  # A small nodule is recognised by what lies around it.


class Point(NamedTuple):
    x: float
    y: float
    day: date
    text: str
    labelled: bool  # False where its label would cover a later one.


@dataclass(frozen=True)
class Chart:
    title: str
    points: list[Point]
    ticks: list[tuple[float, str]]
    limit_y: float | None


def charts_of(appearances: Sequence[Appearance]) -> list[Chart]:
    """Of confirmed sizes, from zero up, over a true time axis."""
    confirmed = [each for each in appearances if each.confirmed]
    sizes = [(each.exam_date, mm, f"{rounded_mm(mm):g}") for each in confirmed if (mm := each.size.largest_mm)]
    volumes = [
        (each.exam_date, ml, millilitres(ml).removesuffix(" mL")) for each in confirmed if (ml := each.size.volume_ml)
    ]
    charts = [_chart("Largest diameter, mm", sizes, None)] if len(sizes) > 1 else []
    if len(volumes) > 1:
        charts.append(_chart("Volume, mL", volumes, volumes[0][1] * LEAST_VOLUME_RATIO))
    return charts


def _chart(title: str, values: Sequence[tuple[date, float, str]], limit: float | None) -> Chart:
    highest = max(limit or 0, *(value for _, value, _ in values))
    power = 10 ** math.floor(math.log10(highest / 4))
    step = next(each * power for each in (1, 2, 5, 10) if highest / (each * power) <= 4)
    steps = math.floor(highest / step) + 1

    def y_of(value: float) -> float:
        return round(HEIGHT * (1 - value / (steps * step)), 1)

    first, days = values[0][0], (values[-1][0] - values[0][0]).days
    points, taken = [], math.inf
    for place, (day, value, text) in reversed(list(enumerate(values))):
        x = WIDTH * ((day - first).days / days if days else place / (len(values) - 1))
        if labelled := taken - x >= LABEL_WIDTH:
            taken = x
        points.append(Point(round(x, 1), y_of(value), day, text, labelled))
    ticks = [(y_of(each * step), f"{each * step:g}") for each in range(steps + 1)]
    return Chart(title, points[::-1], ticks, limit and y_of(limit))


def field_mm(appearances: Sequence[Appearance]) -> float | None:
    """The width of close-ups that show these at one scale. None unless every picture is calibrated."""
    sizes = [each.picture.size_mm for each in appearances if each.picture]
    if not sizes or not all(sizes):
        return None
    return max(LEAST_FIELD_MM, *(FIELD_PER_NODULE * max(size[0], size[1] * 4 / 3) for size in sizes if size))


def view_box(picture: Picture, width_mm: float | None) -> str:
    """A 4:3 close-up around the nodule, or else the whole frame. Heights are stretched to square pixels."""
    if not (width_mm and picture.size_mm):
        return f"0 0 {picture.size[0]} {picture.size[1] * picture.pixel_aspect:g}"
    box = picture.box
    width = width_mm * box.width / picture.size_mm[0]
    x, y = (box.xmin + box.xmax) / 2, (box.ymin + box.ymax) / 2 * picture.pixel_aspect
    return f"{x - width / 2:.1f} {y - width * 3 / 8:.1f} {width:.1f} {width * 3 / 4:.1f}"
