"""A worker's part in a new data set: read each row, freeze the splits, and keep the rows that passed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import insert

from isthmus.app.datasets.erasure import patient_key, tidy, was_erased
from isthmus.app.datasets.folders import DATA, PICTURE, ROWS, home_of, row_folder, write_labels
from isthmus.app.datasets.reading import require_dataset
from isthmus.app.datasets.tables import DatasetRow
from isthmus.app.site import Site
from isthmus.app.storage import flush, flush_folder, remove
from isthmus.models.inputs.intake import files_under
from isthmus.models.inputs.table import Row
from isthmus.models.parallel import inputs_at_once, map_reporting
from isthmus.models.training.curation.checking import Entry, check_row
from isthmus.models.training.curation.freezing import Splitting, freeze
from isthmus.models.training.curation.samples import save_picture
from isthmus.models.training.dataset import ABOUT, Case, DatasetError, Listing
from isthmus.models.training.run import Report

MAX_ROWS = 100_000
MAX_LABELS = 50
MAX_TEXT_LENGTH = 500
PICTURE_PX = 384


@dataclass(frozen=True, kw_only=True)
class Material:
    """What a data set is made from."""

    listing: Listing
    kind: str
    splitting: Splitting
    left_out: Sequence[Entry] = ()  # Rows that are known to be of no use.
    case_by_line: Mapping[int, str] = field(default_factory=dict)


def _check_size(listing: Listing) -> None:
    rows = listing.table.rows
    if len(rows) > MAX_ROWS:
        raise DatasetError(f"A data set holds at most {MAX_ROWS:,} rows. Split it.")
    if (labels := len({row.cells.get("label", "").casefold() for row in rows})) > MAX_LABELS:
        raise DatasetError(f"The column label holds {labels:,} different texts. Give at most {MAX_LABELS} classes.")


def _read_rows(material: Material, data: Path, report: Report) -> list[Entry]:
    def read(row: Row) -> Entry:
        entry, picture = check_row(material.listing, row, material.kind)
        if picture is not None:
            (folder := row_folder(data, row.line)).mkdir()
            save_picture(picture, folder / PICTURE, longest_px=PICTURE_PX)
        return entry

    rows, at_once = material.listing.table.rows, inputs_at_once(material.kind)
    return map_reporting(read, rows, lambda done: report("read the rows", done, None), threads=at_once)


def _keep_files(case: Case, data: Path) -> dict[str, str]:
    """Gives their new paths by column. MRI files are told apart by their names, so those stay."""
    sources = {"file": case.file, "mask": case.mask, "t2": case.path_in("t2"), "dwi": case.path_in("dwi")}
    kept: dict[Path, Path] = {}
    for column, source in sources.items():
        if source and source not in kept:
            folder = row_folder(data, case.line) / column
            kept[source] = folder / source.name
            for file in files_under([source]):
                (target := folder / file.path.relative_to(source.parent)).parent.mkdir(parents=True, exist_ok=True)
                os.link(file.path, target)
    return {column: kept[source].relative_to(data).as_posix() for column, source in sources.items() if source}


def _text(text: str | None) -> str | None:
    """PostgreSQL's text cannot hold a NUL."""
    return text and text[:MAX_TEXT_LENGTH].replace("\0", "\N{REPLACEMENT CHARACTER}")


def _record(dataset_id: int, entry: Entry, material: Material, data: Path) -> dict[str, Any]:
    given, case = entry.row.cells, entry.case if entry.verdict == "kept" else None
    cells = None
    if case:
        found = {"label": case.label, "patient": case.patient, "split": case.split, "scanner": case.scanner}
        cells = given | {key: cell for key, cell in found.items() if cell} | _keep_files(case, data)
    else:
        remove(row_folder(data, entry.row.line))
    return {
        "dataset_id": dataset_id,
        "line": entry.row.line,
        "name": _text(given.get("file") or given.get("dwi")),
        "label": _text(entry.case.label if entry.case else given.get("label")),
        "verdict": entry.verdict,
        "note": _text(entry.note),
        "moved": entry.moved,
        "split": case and case.split,
        "scanner": _text(case.scanner) if case else None,
        "fingerprint": entry.case and entry.case.fingerprint,
        "patient_key": patient_key(given.get("patient") or entry.identifier),
        "header_key": patient_key(entry.identifier),
        "case_id": material.case_by_line.get(entry.row.line),
        "cells": cells,
    }


def store(site: Site, dataset_id: int, material: Material, test_share: float, scratch: Path, report: Report) -> None:
    listing, data = material.listing, scratch / DATA
    _check_size(listing)
    (data / ROWS).mkdir(parents=True)
    entries = [*_read_rows(material, data, report), *material.left_out]
    report("freeze the splits", 0, None)
    freeze(entries, material.splitting, test_share)
    records = [_record(dataset_id, entry, material, data) for entry in entries]
    (data / ABOUT).write_text(listing.about.model_copy(update={"name": listing.name}).model_dump_json(), "utf-8")
    flush_folder(data)
    report("freeze the splits", 1, None)

    home = home_of(site, dataset_id)
    with site.database.write() as session:
        dataset = require_dataset(session, dataset_id, lock=True)
        if dataset.state == "ready":  # An attempt that was thought lost got here first.
            return
        erased = set(dataset.erased_meanwhile)
        for record in (each for each in records if was_erased(each, erased)):
            remove(row_folder(data, record["line"]))
            dataset.erased_rows += 1
        if records := [each for each in records if not was_erased(each, erased)]:
            session.execute(insert(DatasetRow).execution_options(render_nulls=True), records)
        dataset.kind, dataset.simulated = material.kind, listing.about.simulated
        dataset.separator, dataset.erased_meanwhile = listing.table.separator or ",", []
        dataset.state, dataset.error, dataset.untidy = "ready", None, True
        if not (kept := [each["cells"] for each in records if each["cells"]]):
            dataset.state, dataset.error = "failed", "None of its rows can be used. Each is listed with its cause."
        write_labels(data, kept, dataset.separator)
        remove(home / DATA)
        data.rename(home / DATA)
        flush([home])
    tidy(site, dataset_id)
