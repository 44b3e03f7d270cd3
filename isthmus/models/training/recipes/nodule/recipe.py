"""The recipe `nodule`, from a data set's rows to its two trained members."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from isthmus.models.bundle import Bundle, NetworkSpec
from isthmus.models.geometry import Box
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.ultrasound.values import Ultrasound
from isthmus.models.networks.close_up import CloseUp
from isthmus.models.networks.finder import NoduleFinder
from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Model, load_model
from isthmus.models.tasks.nodule.finding import CLOSE_UP, FINDER
from isthmus.models.tasks.nodule.preprocessing import NoduleSettings, working_scan
from isthmus.models.training.dataset import LABELS, Case, Dataset, DatasetError
from isthmus.models.training.evaluation import require_every_class
from isthmus.models.training.recipe import Draft, TrainedNetwork
from isthmus.models.training.recipes.nodule.examples import CLASSES, FURTHER_LABELS, UNDIAGNOSED, Example
from isthmus.models.training.recipes.nodule.marks import (
    box_of,
    found_mask,
    largest_part,
    read_case,
    read_mask,
    require_thyroid_scans,
)
from isthmus.models.training.recipes.nodule.members import NoduleTraining, fit_close_up, fit_finder
from isthmus.models.training.recipes.nodule.tuning import NoduleTuning, tune
from isthmus.models.training.run import Run
from isthmus.models.training.splits import assign_folds, patient_groups

FINDER_SHARE_OF_TIME = 0.65
FOLDS = 4  # Within the train split, to choose how far fine-tuning departs from the parent.
INTENDED_USE = (
    "A second opinion on whether a thyroid nodule in a grey-scale ultrasound frame of an adult is malignant. "
    "For research use; not a cleared medical device."
)
LIMITS = [
    "The evidence was measured on single frames. Averaging over a loop's frames is unmeasured.",
    '"No nodule found" does not mean benign: the finder misses some nodules, cancers among them.',
    "Not for colour Doppler, elastography, lymph nodes or the bed of a removed thyroid.",
]


def _check(dataset: Dataset, *, needs_marks: bool) -> None:
    for case in dataset.cases:
        if case.label not in (*CLASSES, *FURTHER_LABELS):
            known = ", ".join((*CLASSES, *FURTHER_LABELS))
            raise DatasetError(f"Line {case.line} of {LABELS} has the label {case.label!r}; use one of {known}.")
        unmarked = case.label in (*CLASSES, UNDIAGNOSED) and not (case.box or case.mask)
        if needs_marks and unmarked and case.split == "train":
            raise DatasetError(
                f"Line {case.line} of {LABELS} does not say where the nodule is. "
                "Give it a mask, or xmin, ymin, xmax and ymax. Only fine-tuning does without."
            )
    for split in ("train", "val", "test"):
        if cases := dataset.split(split):
            require_every_class(cases, CLASSES, f"the {split} split")


def examples_of(case: Case, ultrasound: Ultrasound, settings: NoduleSettings) -> Iterator[Example]:
    """One per pane of the first frame; of a frame with a nodule, only the panes where it is marked."""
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


def _read(
    cases: Sequence[Case], examples_of: Callable[[Case, Ultrasound], Iterable[Example]], run: Run
) -> Iterator[tuple[Case, Example]]:
    for done, case in enumerate(cases, start=1):
        with case.blamed_for(UnreadableError):
            yield from ((case, example) for example in examples_of(case, read_case(case)))
        run.report("read", done / len(cases), None)


def _with_one_nodule(case: Case, ultrasound: Ultrasound, settings: NoduleSettings, parent: Model) -> Iterator[Example]:
    """Where nothing is marked, the label is taken to be that of the nodule which the parent finds likeliest."""
    frame = ultrasound.frames[0]
    if frame.colour_doppler or frame.coloured_scene:  # Never judged, so nothing to learn from.
        return
    for example in examples_of(case, ultrasound, settings):
        mask = example.target() if example.box else found_mask(example.scan, 1.0, parent)
        if box := largest_part(mask):
            yield replace(example, box=box, outline_mask=mask)


def _fine_tune(dataset: Dataset, parent: Bundle, run: Run) -> Draft:
    tuning, settings = run.settings_as(NoduleTuning), NoduleSettings.model_validate(parent.manifest.preprocessing)
    cases, model = [case for case in dataset.split("train") if case.label in CLASSES], load_model(parent, device="cpu")
    require_thyroid_scans(cases, model)
    read = list(_read(cases, partial(_with_one_nodule, settings=settings, parent=model), run))
    usable = [case for case, _ in read]
    for label in CLASSES:
        if not (own := [case for case in usable if case.label == label]) or len(patient_groups(own)) < FOLDS:
            raise DatasetError(
                f"Fine-tuning needs at least {FOLDS} patients of each class in the train split, each with a "
                f"grey-scale frame whose nodule is marked or can be found. There are fewer {label} ones."
            )
    finder, close_up = tune(parent, [example for _, example in read], assign_folds(usable, FOLDS), tuning, run)

    version = parent.manifest.version
    limits = [f"It finds nodules and refuses other pictures exactly as {version} does; only the judging was tuned."]
    if unused := len(cases) - len({case.line for case in usable}):
        limits.append(f"{unused} of its {len(cases)} training frames taught nothing: colour, or no nodule found.")
    return _draft(finder, close_up, settings, limits)


def train(dataset: Dataset, run: Run) -> Draft:
    _check(dataset, needs_marks=not run.parent)
    if run.parent:
        return _fine_tune(dataset, run.parent, run)
    settings = run.settings_as(NoduleTraining)
    finder, close_up = NoduleFinder(), CloseUp(settings.crop_side)
    for member in (finder, close_up):  # Missing weights are reported now, and not after the other has trained.
        member.start_from(run.initial_weights)
    examples = [example for _, example in _read(dataset.split("train"), partial(examples_of, settings=settings), run)]
    fit_finder(finder, examples, settings, run.share(FINDER_SHARE_OF_TIME))
    fit_close_up(close_up, examples, settings, run)
    return _draft(finder, close_up, settings, [])


def _draft(finder: nn.Module, close_up: nn.Module, settings: NoduleSettings, limits: list[str]) -> Draft:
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
                spec=NetworkSpec(architecture="nodule-close-up", options={"side": settings.crop_side}),
                input_shapes=[(1, *settings.crop_size)],
                quantised="encoder.blocks",
            ),
        },
        members={
            FINDER: "Judges the nodule within the whole scan",
            CLOSE_UP: "Judges an enlarged crop of the nodule",
        },
        preprocessing=settings.model_dump(mode="json"),
        intended_use=INTENDED_USE,
        limits=[*LIMITS, *limits],
    )
