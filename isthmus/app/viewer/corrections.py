"""A physician's boxes and scale. Each change is an edit of the exam, and a new run with other options."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, JsonValue
from sqlalchemy import select

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.queueing import last_options, merged_options, queue_again
from isthmus.app.cases.reading import require_input
from isthmus.app.cases.tables import Input, StoredResult
from isthmus.app.exams.editing import Edit, editing
from isthmus.app.jobs.tables import Job
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.models.analysis import parse_result
from isthmus.models.geometry import Box
from isthmus.models.inputs.limits import MAX_SIDE_PIXELS
from isthmus.models.results import Place, UltrasoundResult
from isthmus.models.tasks.nodule.corrections import (
    COARSEST_MM_PER_PIXEL,
    FINEST_MM_PER_PIXEL,
    CorrectionError,
    UltrasoundOptions,
)
from isthmus.models.tasks.nodule.views import pair_up

SHORTEST_RULER_PIXELS = 30  # At this length, an end that is one pixel off moves every size by 3%.

NewOptions = Mapping[str, JsonValue]


class BoxChange(BaseModel):
    """Boxes are xmin, ymin, xmax, ymax in the uploaded image's pixels."""

    model_config = ConfigDict(extra="forbid")

    frame: int = Field(0, ge=0, description="From 0. Any frame of a loop, judged so far or not")
    was: Box | None = Field(None, description="The finding to move, resize or delete; null to add one")
    box: Box | None = Field(None, description="Where it is to be; null to delete it")


class Ruler(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    frame: int = Field(0, ge=0)
    pane: int | None = Field(None, ge=0, description="The scan that it is for, from 0; null for all in the frame")
    start: tuple[float, float] = Field(description="x, y of one mark on the picture's ruler")
    end: tuple[float, float] = Field(description="x, y of another")
    mm: float = Field(gt=0, description="Between the two")


@dataclass(frozen=True)
class Correcting:
    edit: Edit
    input: Input
    result: UltrasoundResult  # The newest one.
    options: UltrasoundOptions  # Of the newest run, which may not have ended.


def correct(
    service: Service,
    caller: Caller,
    case_id: str,
    input_id: int,
    revision: int,
    change: Callable[[Correcting], NewOptions],
) -> None:
    with editing(service, caller, case_id, revision) as edit:
        stored = require_input(edit.session, case_id, input_id)
        result = _newest_result(edit, stored)
        earlier = UltrasoundOptions.model_validate(last_options(edit.session, stored))
        options = change(Correcting(edit, stored, result, earlier))
        try:
            UltrasoundOptions.model_validate(merged_options(edit.session, stored, options)).check(result, earlier)
        except CorrectionError as error:
            raise Problem(422, str(error)) from None
        lane = queue_again(edit.session, edit.case, stored, options)
    service.dispatcher.announce(lane, 1)


def _newest_result(edit: Edit, stored: Input) -> UltrasoundResult:
    done = select(StoredResult.content).join(Job).where(Job.input_id == stored.id, Job.state == "done")
    content = edit.session.scalar(done.order_by(Job.id.desc()).limit(1))
    if not content:
        raise Problem(409, "This file has no result to correct. Wait until its analysis has ended.")
    result = parse_result(content)
    if not (isinstance(result, UltrasoundResult) and result.judged_frames):
        raise Problem(422, "Boxes and a scale are for an ultrasound file that could be read.")
    return result


def change_box(now: Correcting, change: BoxChange) -> NewOptions:
    if not (change.was or change.box):
        raise Problem(422, "Give `box` to add a box, `was` to delete one, or both to move one.")
    boxes, removed = list(now.options.boxes), list(now.options.removed)
    if change.was:
        was = Place(frame=change.frame, box=change.was)
        found = (Place(frame=each.frame, box=each.box) for each in now.result.nodules if not each.drawn)
        shown = [each for each in (*boxes, *(each for each in found if each not in removed)) if each.frame == was.frame]
        if was not in shown:
            raise Problem(422, f"Frame {was.frame} has no finding with the box {list(was.box)}.")
        _move_mark(now, [each.box for each in shown], change)
        if was in boxes:
            boxes.remove(was)
        else:
            removed.append(was)
    if change.box:
        boxes.append(Place(frame=change.frame, box=change.box))
    return UltrasoundOptions.model_construct(boxes=boxes, removed=removed).model_dump(mode="json", exclude_unset=True)


def _move_mark(now: Correcting, shown: Sequence[Box], change: BoxChange) -> None:
    """A nodule's view follows its box however far that moves, and goes with its last box."""
    marks = [
        (nodule, view, mark)
        for nodule in now.edit.nodules
        for view in nodule.views
        for mark in view.marks
        if (view.input_id, mark["frame"]) == (now.input.id, change.frame)
    ]
    for index, place in pair_up([Box(*mark["box"]) for _, _, mark in marks], shown).items():
        if shown[place] == change.was:
            nodule, view, mark = marks[index]
            moved = [mark | {"box": list(change.box)}] if change.box else []
            view.marks = [each for each in view.marks if each is not mark] + moved
            if not view.marks:
                nodule.views.remove(view)


def set_scale(now: Correcting, ruler: Ruler) -> NewOptions:
    panes = len(now.result.frame_nearest(ruler.frame).panes)
    if (ruler.pane or 0) >= panes:
        raise Problem(422, f"This frame has no such scan: it shows {panes}, counted from 0.")
    across, down = (end - start for start, end in zip(ruler.start, ruler.end, strict=True))
    if not SHORTEST_RULER_PIXELS <= math.hypot(across, down) <= MAX_SIDE_PIXELS:
        raise Problem(422, f"Take two marks of the ruler that lie at least {SHORTEST_RULER_PIXELS} pixels apart.")
    mm = ruler.mm / math.hypot(across, down * now.result.pixel_aspect)
    if not FINEST_MM_PER_PIXEL <= mm <= COARSEST_MM_PER_PIXEL:
        raise Problem(422, f"That gives {mm:.2g} mm a pixel, as no thyroid scan has. Give the length in millimetres.")
    earlier = now.options.scales if len(now.options.scales) == panes else [None] * panes
    return {"scales": [mm if ruler.pane in (None, pane) else each for pane, each in enumerate(earlier)]}
