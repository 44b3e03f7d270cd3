"""Which pictures a report shows."""

from collections.abc import Iterator
from itertools import chain, islice

from isthmus.app.cases.views import CaseView
from isthmus.app.exams.views import ExamView
from isthmus.app.nodules.diagram import diagram_svg
from isthmus.app.nodules.views import NoduleView, ViewOfNodule
from isthmus.app.reports.coding import loose_key
from isthmus.app.reports.opinions import name_of
from isthmus.app.reports.views import Figure, KeyImage
from isthmus.models.modalities.mri_result import KEY_SLICE, MriResult
from isthmus.models.modalities.slide_result import SlideResult
from isthmus.models.results import UltrasoundResult

MOST_OTHER_IMAGES = 6  # Besides those of the nodules.
_SIDES = {"R": "right", "L": "left", "A": "front", "P": "back", "H": "head", "F": "foot end"}


def key_images(case: CaseView, exam: ExamView) -> list[KeyImage]:
    own = [image for nodule in exam.nodules for image in _of_nodule(nodule)]
    loose = (
        image
        for view in exam.ungrouped
        for image in _of_view(view, f"{name_of(view)}, assigned to no nodule", loose_key(view))
    )
    others = chain(loose, _whole(case, with_frames=not (own or exam.ungrouped)))
    return [*own, *islice(others, MOST_OTHER_IMAGES)]


def diagram_of(exam: ExamView) -> Figure | None:
    if not any(each.side for each in exam.nodules):
        return None
    unplaced = ", ".join(str(each.number) for each in exam.nodules if not each.side)
    caption = "Seen from the front." + f" Without a place: nodule {unplaced}." * bool(unplaced)
    return Figure(svg=diagram_svg(exam.nodules), caption=caption)


def _of_nodule(nodule: NoduleView) -> Iterator[KeyImage]:
    """One for each plane. A view in no stated plane fills a gap."""
    shown = [view for view in nodule.views if view.picture]
    planes = [view for plane in ("transverse", "longitudinal") for view in [v for v in shown if v.plane == plane][:1]]
    for view in [*planes, *(each for each in shown if not each.plane)][:2]:
        name = ", ".join(filter(None, [f"Nodule {nodule.number}", view.plane, f"file {view.file}"]))
        yield from _of_view(view, name, f"nodule-{nodule.number}")


def _of_view(view: ViewOfNodule, name: str, finding: str) -> Iterator[KeyImage]:
    if picture := view.picture:
        notes = ["The outline is the model's" + ", from a physician's box" * picture.drawn]
        notes += ["A physician set the scale"] * picture.scale_by_physician
        width, height = picture.size
        yield KeyImage(
            caption=". ".join([name + f", frame {picture.frame + 1}" * bool(picture.frame), *notes]) + ".",
            result_id=picture.result_id,
            name=picture.url.rpartition("/")[2],
            size=picture.size,
            aspect=width / (height * picture.pixel_aspect),
            outline=picture.outline,
            finding=finding,
        )


def _whole(case: CaseView, *, with_frames: bool) -> Iterator[KeyImage]:
    for file, each in enumerate(case.inputs, 1):
        caption = f"File {file}."
        match each.result:
            case UltrasoundResult(judged_frames=[frame, *_], pixel_aspect=stretch) if with_frames:
                name, (width, height) = frame.picture, frame.size
            case SlideResult(picture=str(name), bounds=bounds) if bounds:
                width, height, stretch = bounds.width, bounds.height, 1
            case MriResult(view=view, series=series) if view:
                (_, height, width), (across_mm, down_mm, _) = series[view.series].shape, series[view.series].voxel_mm
                name, stretch = KEY_SLICE, down_mm / across_mm
                caption = (
                    f"File {file}, {view.layers[0].name}, slice {view.first_slice + 1}"
                    f"{', with the marked nodule' * bool(view.mark)}. "
                    f"The patient's {_SIDES[view.edges[0]]} is on the left."
                )
            case _:
                continue
        yield KeyImage(
            caption=caption,
            finding=f"file-{file}",
            result_id=each.result_id,
            name=name,
            size=(width, height),
            aspect=width / (height * stretch),
        )
