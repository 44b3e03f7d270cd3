"""The recipe `nodule`, from a data set's rows to its two trained members."""

from collections.abc import Iterator

import numpy as np

from isthmus.models.bundle import NetworkSpec
from isthmus.models.geometry import Box
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.results import NODULE_TASK
from isthmus.models.tasks.nodule.finding import CLOSE_UP, FINDER
from isthmus.models.tasks.nodule.preprocessing import NoduleSettings, working_scan
from isthmus.models.training.dataset import LABELS, Case, Dataset, DatasetError
from isthmus.models.training.evaluation import require_every_class
from isthmus.models.training.recipe import Draft, TrainedNetwork
from isthmus.models.training.recipes.nodule.examples import CLASSES, FURTHER_LABELS, UNDIAGNOSED, Example
from isthmus.models.training.recipes.nodule.marks import box_of, read_case, read_mask
from isthmus.models.training.recipes.nodule.members import NoduleTraining, fit_close_up, fit_finder
from isthmus.models.training.run import Run

FINDER_SHARE_OF_TIME = 0.72
INTENDED_USE = (
    "A second opinion on whether a thyroid nodule in a grey-scale ultrasound frame of an adult is malignant. "
    "For research use; not a cleared medical device."
)
LIMITS = [
    "The evidence was measured on single frames. Averaging over a loop's frames is unmeasured.",
    '"No nodule found" does not mean benign: the finder misses some nodules, cancers among them.',
    "Not for colour Doppler, elastography, lymph nodes or the bed of a removed thyroid.",
]


def _check(dataset: Dataset) -> None:
    for case in dataset.cases:
        if case.label not in (*CLASSES, *FURTHER_LABELS):
            known = ", ".join((*CLASSES, *FURTHER_LABELS))
            raise DatasetError(f"Line {case.line} of {LABELS} has the label {case.label!r}; use one of {known}.")
        if case.split == "train" and case.label in (*CLASSES, UNDIAGNOSED) and not (case.box or case.mask):
            raise DatasetError(
                f"Line {case.line} of {LABELS} does not say where the nodule is. "
                "Give it a mask, or xmin, ymin, xmax and ymax."
            )
    for split in ("train", "val", "test"):
        if cases := dataset.split(split):
            require_every_class(cases, CLASSES, f"the {split} split")


def examples_of(case: Case, settings: NoduleSettings) -> Iterator[Example]:
    """One per pane of the first frame; of a frame with a nodule, only the panes where it is marked."""
    ultrasound = read_case(case)
    frame = ultrasound.frames[0]
    whole = Box(0, 0, frame.grey.shape[1], frame.grey.shape[0])
    outlined = marked = read_mask(case, frame.grey.shape)
    if marked is None and case.box:
        marked = np.zeros_like(frame.grey)
        if (inside := case.box.intersection(whole)).area:
            inside.crop(marked)[:] = 255
    if marked is not None and not marked.any() and case.label in (*CLASSES, UNDIAGNOSED):
        raise UnreadableError("Its box or mask marks nothing inside the frame.")

    for pane in [pane.box for pane in frame.panes] or [whole]:
        scan = working_scan(pane.crop(frame.grey), settings, ultrasound.pixel_aspect)
        if marked is None or not marked.any():
            yield Example(label=case.label, scan=scan)
        elif np.count_nonzero(pane.crop(marked)) > 0.1 * np.count_nonzero(marked):
            mask = (working_scan(pane.crop(marked), settings, ultrasound.pixel_aspect) > 127) * np.uint8(255)
            if box := box_of(mask):
                yield Example(label=case.label, scan=scan, box=box, outline_mask=None if outlined is None else mask)


def train(dataset: Dataset, run: Run) -> Draft:
    _check(dataset)
    settings, cases = run.settings_as(NoduleTraining), dataset.split("train")
    examples: list[Example] = []
    for done, case in enumerate(cases, start=1):
        try:
            examples += examples_of(case, settings)
        except UnreadableError as error:
            raise DatasetError(f"Line {case.line} of {LABELS}: {error}") from error
        run.report("read", done / len(cases), None)

    finder = fit_finder(examples, settings, run.share(FINDER_SHARE_OF_TIME))
    close_up = fit_close_up(examples, settings, run)
    return Draft(
        task=NODULE_TASK,
        classes=CLASSES,
        further_labels=FURTHER_LABELS,
        positive_class="malignant",
        networks={
            FINDER: TrainedNetwork(
                module=finder,
                spec=NetworkSpec(architecture="nodule-finder"),
                input_shapes=[(1, *settings.finder_size[::-1])],
            ),
            CLOSE_UP: TrainedNetwork(
                module=close_up,
                spec=NetworkSpec(architecture="crop-classifier"),
                input_shapes=[(1, *settings.crop_size[::-1])],
            ),
        },
        members={
            FINDER: "Judges the nodule within the whole scan",
            CLOSE_UP: "Judges an enlarged crop of the nodule",
        },
        preprocessing=settings.model_dump(mode="json"),
        intended_use=INTENDED_USE,
        limits=LIMITS,
    )
