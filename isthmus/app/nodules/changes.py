"""Add, describe and remove nodules, and say which findings show them."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from isthmus.app.exams.editing import Edit
from isthmus.app.nodules.findings import Sighting
from isthmus.app.nodules.measuring import DIAMETERS, diameters
from isthmus.app.nodules.tables import Level, Nodule, Plane, Side, View
from isthmus.app.problems import Problem
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.guidelines.sizes import Millimetres

MAX_NODULES = 20


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Finding(_Body):
    """Names the result too, so that it cannot come to mean another finding after a new run."""

    result_id: int
    finding: int = Field(description="Its place in the result's `nodules`, from 1")


class NewView(Finding):
    plane: Plane | None = None


class NewNodule(_Body):
    view: NewView | None = None


class ViewChange(_Body):
    plane: Plane | None


class NoduleChange(_Body):
    """A field that is left out stays as it is, inside `descriptors` too. Null clears one."""

    side: Side | None = None
    level: Level | None = None
    length_mm: Millimetres | None = None
    width_mm: Millimetres | None = None
    depth_mm: Millimetres | None = None
    confirmed_mm: Millimetres | None = Field(None, description="The largest diameter, which this confirms")
    descriptors: Descriptors = Descriptors()


def add_nodule(edit: Edit, new: NewNodule) -> None:
    if len(edit.nodules) >= MAX_NODULES:
        raise Problem(422, f"An exam holds at most {MAX_NODULES} nodules.")
    number = max((each.number for each in edit.nodules), default=0) + 1
    edit.keep(Nodule(case_id=edit.case.id, number=number, descriptors={}, views=[], outcomes=[]))
    if new.view:
        add_view(edit, number, new.view)


def remove_nodule(edit: Edit, number: int) -> None:
    """The others keep their numbers."""
    nodule = edit.nodule(number)
    if any(not each.withdrawn_at for each in nodule.outcomes):
        raise Problem(409, f"Nodule {number} has an outcome. Withdraw that before you remove the nodule.")
    edit.session.delete(nodule)


def change_nodule(edit: Edit, number: int, change: NoduleChange) -> None:
    nodule = edit.nodule(number)
    for name, value in change.model_dump(exclude_unset=True, exclude={"descriptors"}).items():
        setattr(nodule, name, value)
    if nodule.side not in ("right", "left"):
        if change.level:
            raise Problem(422, "A level belongs to a lobe. Give the side as right or left.")
        nodule.level = None

    described = nodule.descriptors | change.descriptors.model_dump(mode="json", exclude_unset=True)
    try:
        Descriptors.model_validate(described)
    except ValidationError as error:
        raise Problem(422, error.errors()[0]["msg"]) from None
    nodule.descriptors = described

    size = diameters(nodule, edit.grouping().by_nodule[number])
    if change.confirmed_mm:
        if change.confirmed_mm != size.largest_mm:
            known = f"is {size.largest_mm} mm" if size.largest_mm else "is not known; enter a diameter"
            raise Problem(422, f"The largest diameter of nodule {number} {known}. Nothing was confirmed.")
        # What was confirmed is now the physician's, so no new run may move it.
        for name in DIAMETERS:
            setattr(nodule, name, getattr(size, name))
    elif change.model_fields_set & set(DIAMETERS) and nodule.confirmed_mm != size.largest_mm:
        nodule.confirmed_mm = None


def add_view(edit: Edit, number: int, new: NewView) -> None:
    """In a loop, the view takes the neighbouring frames in which the finding stays in place."""
    nodule, grouping = edit.nodule(number), edit.grouping()

    def holds_it(sighting: Sighting) -> bool:
        return sighting.input.result_id == new.result_id and new.finding - 1 in sighting.indices

    for other, sightings in grouping.by_nodule.items():
        if any(map(holds_it, sightings)):
            raise Problem(409, f"This finding is a view of nodule {other}. Take it out of that nodule first.")
    if not (sighting := next(filter(holds_it, grouping.loose), None)):
        raise Problem(409, "No current result of this case has that finding. It may have been analysed again.")
    nodule.views.append(View(input_id=sighting.input.id, plane=new.plane, marks=sighting.marks()))


def change_view(edit: Edit, number: int, place: int, change: ViewChange) -> None:
    _view(edit.nodule(number), place).plane = change.plane


def remove_view(edit: Edit, number: int, place: int) -> None:
    nodule = edit.nodule(number)
    nodule.views.remove(_view(nodule, place))


def _view(nodule: Nodule, place: int) -> View:
    if not 1 <= place <= len(nodule.views):
        raise Problem(404, "The nodule has no such view.")
    return nodule.views[place - 1]
