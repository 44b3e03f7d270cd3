"""Reads every row of a data set. A bad row costs that row alone."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from isthmus.models.analysis import inspect
from isthmus.models.inputs.identity import identity_of
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import LABS
from isthmus.models.inputs.scanners import scanner_of
from isthmus.models.inputs.source import MRI, ULTRASOUND, Source, UnreadableError
from isthmus.models.inputs.table import Row
from isthmus.models.training.curation.likeness import look_of
from isthmus.models.training.curation.samples import READERS
from isthmus.models.training.dataset import Case, DatasetError, Listing

ROWS_THAT_TELL_THE_KIND = 9
ROW_ERRORS = (UnreadableError, LabsError, DatasetError)

# All but "kept" are left out. A conflict is one content under two labels.
Verdict = Literal["kept", "unreadable", "duplicate", "conflict", "unproven"]


@dataclass(kw_only=True)
class Entry:
    """What has been found out about a row so far."""

    row: Row
    case: Case | None = None
    verdict: Verdict = "kept"
    note: str | None = None
    moved: bool = False  # Out of the split that the row named.
    identifier: str | None = None  # The patient ID in its DICOM header.
    content: str | None = None
    look: np.ndarray | None = None


def cause_of(error: Exception) -> str:
    """Without the line, which its entry knows."""
    cause = re.sub(r"^Line \d+ of labels\.csv:? ", "", str(error))
    return f"It {cause}" if cause.startswith(("has ", "names ")) else cause[:1].upper() + cause[1:]


def _kinds_of_files(listing: Listing, scratch: Path) -> Iterator[str]:
    for row in listing.table.rows:
        with suppress(DatasetError):
            file = listing.case(row).file
            sources = gather_sources(files_under([file]), scratch) if file else []
            if sources and (found := inspect(sources[0])).status == "ok" and found.kind != LABS:
                yield str(found.kind)


def kind_of(listing: Listing, scratch: Path) -> str:
    columns = listing.table.headings
    if "dwi" in columns:
        return MRI
    if "file" not in columns:
        return LABS
    kinds = Counter(islice(_kinds_of_files(listing, scratch), ROWS_THAT_TELL_THE_KIND))
    return max(kinds, key=kinds.__getitem__, default=ULTRASOUND)


def check_row(listing: Listing, row: Row, kind: str) -> tuple[Entry, np.ndarray | None]:
    """Also gives the row's picture. A DICOM header stands in for a missing patient or scanner."""
    entry = Entry(row=row)
    try:
        case = listing.case(row)
        files = tuple(files_under([case.file])) if case.file else ()
        entry.identifier = identity_of(Source(name="", kind=kind, files=files)).identifier
        sample = READERS[kind](case)
    except ROW_ERRORS as error:
        entry.verdict, entry.note = "unreadable", cause_of(error)
        return entry, None
    entry.case = replace(case, patient=case.patient or entry.identifier, scanner=case.scanner or scanner_of(files))
    entry.content = sample.content
    if kind == ULTRASOUND and sample.picture is not None:
        entry.look = look_of(sample.picture)
    return entry, sample.picture
