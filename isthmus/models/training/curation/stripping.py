"""Writes a data set again without tags, file names, patient IDs or the screen around a scan.

Text can lie inside a picture too, so what comes of this is not anonymous.
"""

import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel

from isthmus.models.inputs.slide.values import fitted, resampled
from isthmus.models.training.curation.checking import ROW_ERRORS, cause_of
from isthmus.models.training.curation.samples import READERS, Cells, save_picture
from isthmus.models.training.dataset import BOX_COLUMNS, PATH_COLUMNS, Dataset
from isthmus.models.training.run import Report

FILES, REVIEW = "files", "review"
REVIEW_PX = 800  # Most scans keep their own size, so that small print stays legible.
SHEET_COLUMNS, SHEET_ROWS = 4, 3
PER_SHEET = SHEET_COLUMNS * SHEET_ROWS
_CELL_PX, _CAPTION_PX = 640, 36


class Item(BaseModel):
    number: int
    cells: Cells  # Its row in the new `labels.csv`.
    has_picture: bool

    @property
    def texts(self) -> Cells:
        """The cells that say something of the patient or the site, beside the label."""
        plain = {"label", "split", "patient", "boxby", *PATH_COLUMNS, *BOX_COLUMNS}
        return {key: cell for key, cell in self.cells.items() if key not in plain}


class Stripped(BaseModel):
    items: list[Item] = []
    skipped: dict[str, int] = {}  # Rows by the reason that they could not be written.


def review_picture(folder: Path, number: int) -> Path:
    return folder / REVIEW / f"{number}.jpg"


def strip(dataset: Dataset, kind: str, folder: Path, report: Report) -> Stripped:
    """Rows are shuffled, since their order could tell who is who."""
    cases = secrets.SystemRandom().sample(dataset.cases, len(dataset.cases))
    stripped, pseudonyms = Stripped(), dict[str, str]()
    (folder / REVIEW).mkdir(parents=True)
    for done, case in enumerate(cases):
        report("export", done / len(cases), None)
        number = len(stripped.items) + 1
        (own := folder / FILES / str(number)).mkdir(parents=True)
        try:
            sample = READERS[kind](case)
            cells = sample.write(own)
        except ROW_ERRORS as error:
            stripped.skipped[cause_of(error)] = stripped.skipped.get(cause_of(error), 0) + 1
            shutil.rmtree(own)
            continue
        if sample.picture is not None:
            save_picture(sample.picture, review_picture(folder, number), longest_px=REVIEW_PX)
        cells |= {key: f"{FILES}/{number}/{cells[key]}" for key in PATH_COLUMNS if key in cells}
        cells |= {
            "label": case.label,
            "split": case.split or "",
            "patient": pseudonyms.setdefault(case.patient.casefold(), f"p{number}") if case.patient else "",
            "source": case.source if case.source != dataset.name else "",
            "scanner": case.scanner or "",
        }
        filled = {key: cell for key, cell in cells.items() if cell}
        stripped.items.append(Item(number=number, cells=filled, has_picture=sample.picture is not None))
    return stripped


def contact_sheet(folder: Path, numbers: Sequence[int]) -> bytes:
    """A JPEG of up to `PER_SHEET` pictures, each under its number."""
    step = _CELL_PX + _CAPTION_PX
    sheet = np.full((step * -(-len(numbers) // SHEET_COLUMNS), (_CELL_PX + 8) * SHEET_COLUMNS, 3), 255, np.uint8)
    for place, number in enumerate(numbers):
        top, left = place // SHEET_COLUMNS * step + _CAPTION_PX, place % SHEET_COLUMNS * (_CELL_PX + 8)
        with Image.open(review_picture(folder, number)) as stored:
            width, height = fitted(*stored.size, _CELL_PX)
            picture = resampled(np.asarray(stored.convert("RGB")), (width, height))
        sheet[top : top + height, left : left + width] = picture[..., ::-1]
        cv2.putText(sheet, str(number), (left, top - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2, cv2.LINE_AA)
    return cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
