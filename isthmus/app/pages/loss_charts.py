"""The geometry of a training's curves, in the square of `charts`."""

from dataclasses import dataclass

from isthmus.app.chores.views import Curves
from isthmus.app.pages import charts

HEADROOM = 1.1


@dataclass(frozen=True, kw_only=True)
class LossChart:
    stage: str
    line: str
    top: float  # The loss at the upper edge. The lower one is at zero.
    first: float
    last: float


def loss_charts(curves: Curves) -> list[LossChart]:
    made = []
    for stage, points in curves.items():
        shares, losses = zip(*points, strict=True)
        top = float(f"{max(*losses, 1e-3) * HEADROOM:.2g}")
        line = charts.line(shares, (max(loss, 0) / top for loss in losses))
        made.append(LossChart(stage=stage, line=line, top=top, first=losses[0], last=losses[-1]))
    return made
