"""A data set's frames as the square pictures that a classifier learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from isthmus.models.bundle import Bundle, shipped_bundles
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.ultrasound.values import Frame
from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Model, load_model
from isthmus.models.tasks.classifier.preprocessing import View, square_picture
from isthmus.models.training.dataset import Case, DatasetError
from isthmus.models.training.recipes.nodule.examples import Example as MarkedScan
from isthmus.models.training.recipes.nodule.marks import found_mask, largest_part, read_case, read_mask
from isthmus.models.training.run import Run

Layers = tuple[np.ndarray, np.ndarray]  # A picture and its nodule's mask.

_already_read: dict[object, list[Layers]] = {}  # Cross-validation asks for each case once per fold.


@dataclass(frozen=True, kw_only=True)
class Example:
    case: Case
    label: int
    picture: np.ndarray
    mask: np.ndarray  # 255 on the nodule.


@cache
def finder_bundle() -> Bundle:
    return next(bundle for bundle in shipped_bundles() if bundle.manifest.task == NODULE_TASK).verify()


@cache
def shipped_finder() -> Model:
    return load_model(finder_bundle(), device="cpu")


def _marked(case: Case, frame: Frame) -> np.ndarray | None:
    """The drawn outline, or else the ellipse inside the box."""
    outline = read_mask(case, frame.grey.shape)
    if outline is None and case.box is None:
        return None
    mask = MarkedScan(label=case.label, scan=frame.grey, box=case.box, outline_mask=outline).target()
    if not mask.any():
        raise UnreadableError("Its box or mask marks nothing inside the frame.")
    return mask


def _read(case: Case, view: View, needs_nodule: bool) -> Iterator[Layers]:
    """One per pane of the first frame. Where a nodule is needed and none is marked, the finder marks it."""
    ultrasound = read_case(case)
    frame, aspect = ultrasound.frames[0], ultrasound.pixel_aspect
    if frame.colour_doppler or frame.coloured_scene:  # Never judged, so nothing to learn from.
        return
    marked = _marked(case, frame) if needs_nodule else None
    for pane in frame.panes:
        scan = pane.box.crop(frame.grey)
        if marked is not None:
            mask = pane.box.crop(marked)
            if np.count_nonzero(mask) <= 0.1 * np.count_nonzero(marked):
                continue
        else:
            mask = found_mask(scan, aspect, shipped_finder()) if needs_nodule else np.zeros_like(scan)
        if (nodule := largest_part(mask)) or not needs_nodule:
            yield square_picture(scan, nodule, view, aspect), square_picture(mask, nodule, view, aspect)


def read_examples(
    cases: Sequence[Case], classes: Sequence[str], view: View, needs_nodule: bool, run: Run
) -> list[Example]:
    examples = []
    for done, case in enumerate(cases, start=1):
        if (key := (case.fingerprint, case.box, case.mask, view, needs_nodule)) not in _already_read:
            with case.blamed_for(UnreadableError):
                _already_read[key] = list(_read(case, view, needs_nodule))
        label = classes.index(case.label)
        examples += [
            Example(case=case, label=label, picture=picture, mask=mask) for picture, mask in _already_read[key]
        ]
        run.report("read", done / len(cases), None)
    if missing := sorted(set(classes) - {example.case.label for example in examples}):
        wanted = "a nodule that is marked or can be found" if needs_nodule else "a scan"
        raise DatasetError(f"No {missing[0]} case in the train split is a grey-scale frame with {wanted}.")
    return examples
