"""A row's content, by kind of input: read as the models read it, and written again with nothing but the content."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from isthmus.models.geometry import Box
from isthmus.models.inputs.labs.catalogue import FINDINGS
from isthmus.models.inputs.labs.parsing import require_content
from isthmus.models.inputs.labs.values import LABS, Labs
from isthmus.models.inputs.limits import MAX_PIXELS
from isthmus.models.inputs.mri.masks import Mask
from isthmus.models.inputs.mri.selection import Selection
from isthmus.models.inputs.slide.values import fitted, resampled
from isthmus.models.inputs.source import MRI, SLIDE, ULTRASOUND, UnreadableError
from isthmus.models.inputs.table import column_key
from isthmus.models.inputs.ultrasound.values import Ultrasound
from isthmus.models.training.dataset import BOX_COLUMNS, Case
from isthmus.models.training.recipes.mri_cnn import cases as mri_cases
from isthmus.models.training.recipes.nodule import marks
from isthmus.models.training.recipes.resnet_rf_ds.cases import specimen_of

PIXEL_SIZE_COLUMN = column_key("microns_per_pixel")
OLDEST_STATED_AGE = 90  # So few are older that their age could name them.

Cells = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Sample:
    picture: np.ndarray | None  # uint8, grey or RGB: what `write` keeps, or a view of it.
    content: str | None  # The same for two rows that repeat each other. None where that may be chance.
    write: Callable[[Path], Cells]  # Into an empty folder. The paths in the cells lead from there.


def save_picture(picture: np.ndarray, path: Path, *, longest_px: int) -> None:
    size = fitted(picture.shape[1], picture.shape[0], longest_px)
    Image.fromarray(resampled(picture, size)).save(path, quality=88)


def _digest(*parts: np.ndarray | None) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(b"none" if part is None else repr(part.shape).encode() + part.tobytes())
    return digest.hexdigest()


def labs_cells(labs: Labs) -> Cells:
    """In the standard units, without texts, ranges or the patient's ID."""
    cells = {"age": labs.age_years, "sex": labs.sex} | {each.key: getattr(labs, each.key) for each in FINDINGS}
    for key, test in labs.tests.items():
        if test.value is not None:
            cells[f"{key} ({test.unit})"] = f"{test.comparator or ''}{test.value:.12g}"
    return {
        column_key(key): value if isinstance(value, str) else f"{value:.12g}"
        for key, value in cells.items()
        if value is not None
    }


def _coarse_labs(labs: Labs) -> Cells:
    age = labs.age_years and float(min(int(labs.age_years), OLDEST_STATED_AGE))
    return labs_cells(labs.model_copy(update={"age_years": age}))


def _labs(case: Case) -> Sample:
    labs = require_content(case.labs())
    return Sample(picture=None, content=None, write=lambda folder: _coarse_labs(labs))


def _scan_alone(pixels: np.ndarray, ultrasound: Ultrasound) -> np.ndarray:
    """Cut to the first frame's panes, black between them, and with square pixels."""
    kept = np.zeros_like(pixels)
    for pane in ultrasound.frames[0].panes:
        pane.box.crop(kept)[:] = pane.box.crop(pixels)
    kept = _around_panes(ultrasound).crop(kept)
    return resampled(kept, (kept.shape[1], max(round(kept.shape[0] * ultrasound.pixel_aspect), 1)))


def _around_panes(ultrasound: Ultrasound) -> Box:
    lefts, tops, rights, bottoms = zip(*(pane.box for pane in ultrasound.frames[0].panes), strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def _write_scan(case: Case, ultrasound: Ultrasound, mask: np.ndarray | None, folder: Path) -> Cells:
    if not ultrasound.frames[0].panes:
        raise UnreadableError("No scan was found in it, so the screen cannot be cut away.")
    Image.fromarray(_scan_alone(ultrasound.frames[0].picture, ultrasound)).save(folder / "scan.png", compress_level=3)
    cells = {"file": "scan.png"}
    if mask is not None:
        Image.fromarray(_scan_alone(mask, ultrasound) > 127).save(folder / "mask.png")
        cells["mask"] = "mask.png"
    if case.box:
        around = _around_panes(ultrasound)
        box = case.box.intersection(around).moved(-around.xmin, -around.ymin)
        if not box.area:
            raise UnreadableError("Its box lies outside the scan that was found in it.")
        edges = (round(edge * scale) for edge, scale in zip(box, (1, ultrasound.pixel_aspect) * 2, strict=True))
        cells |= dict(zip(BOX_COLUMNS, map(str, edges), strict=True)) | {"boxby": "model" * case.box_by_model}
    return cells


def _ultrasound(case: Case) -> Sample:
    ultrasound = marks.read_case(case)
    frame = ultrasound.frames[0]
    height, width = frame.grey.shape
    mask = marks.read_mask(case, frame.grey.shape)
    if case.box and not case.box.intersection(Box(0, 0, width, height)).area:
        raise UnreadableError(f"Its box lies outside the frame of {width} × {height} pixels.")
    return Sample(
        picture=_scan_alone(frame.picture, ultrasound) if frame.panes else None,
        # One frame may stand in a row for each of its nodules.
        content=_digest(*(each.grey for each in ultrasound.frames), mask, np.array(case.box or ())),
        write=partial(_write_scan, case, ultrasound, mask),
    )


def write_exam(selection: Selection, mask: Mask, folder: Path) -> Cells:
    """The measured series and the mask, as NIfTI files, which have no place for a name."""
    from isthmus.models.inputs.mri.nifti import write_nifti  # Loads nibabel.

    dwi, _ = selection.diffusion_under(mask)
    write_nifti(folder / "dwi.nii.gz", dwi.volumes, dwi.grid)
    (folder / "dwi.bval").write_text(" ".join(map(str, dwi.b_values)) + "\n")
    write_nifti(folder / "mask.nii.gz", mask.inside.astype(np.uint8), mask.grid)
    if selection.t2:
        write_nifti(folder / "t2.nii.gz", selection.t2.volumes[0], selection.t2.grid)
    return {name: f"{name}.nii.gz" for name in ("dwi", "mask", *["t2"] * bool(selection.t2))}


def _mri(case: Case) -> Sample:
    selection, mask = mri_cases.read_case(case)
    dwi, _ = selection.diffusion_under(mask)
    (slices, *_), _ = mask.on(selection.shown.grid)
    volume = selection.shown.volumes[0]
    middle = volume[min((slices.start + slices.stop) // 2, len(volume) - 1)]
    return Sample(
        picture=cv2.convertScaleAbs(middle, alpha=255 / (float(np.percentile(middle, 99.8)) or 1)),
        content=_digest(dwi.volumes, mask.inside, mask.grid.index_to_patient),
        write=partial(write_exam, selection, mask),
    )


def _write_slide(case: Case, folder: Path) -> Cells:
    with specimen_of(case) as specimen:
        slide = specimen.slide
        if slide.bounds.area > MAX_PIXELS:
            raise UnreadableError(f"A slide of more than {MAX_PIXELS // 10**6} million pixels cannot be exported.")
        pixels = slide.read(slide.bounds, (slide.bounds.width, slide.bounds.height))
        Image.fromarray(pixels).save(folder / "slide.png", compress_level=3)
        return {"file": "slide.png", PIXEL_SIZE_COLUMN: str(specimen.microns_per_pixel or "")} | _coarse_labs(
            case.labs()
        )


def _slide(case: Case) -> Sample:
    case.labs()
    with specimen_of(case) as specimen:
        overview = specimen.overview
    return Sample(picture=overview, content=_digest(overview), write=partial(_write_slide, case))


# Each raises UnreadableError, LabsError or DatasetError for a row that no model could use.
READERS: Mapping[str, Callable[[Case], Sample]] = {ULTRASOUND: _ultrasound, MRI: _mri, SLIDE: _slide, LABS: _labs}
