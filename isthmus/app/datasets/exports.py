"""A data set's way out: it is stripped on a worker, an admin reviews it, and only then is there a zip."""

import io
import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from isthmus.app.chores.views import ChoreView
from isthmus.app.database import now
from isthmus.app.datasets.creation import EXPORT, latest_job, start_job
from isthmus.app.datasets.erasure import tidy
from isthmus.app.datasets.folders import export_folder, table_of
from isthmus.app.datasets.reading import find_dataset, open_dataset, require_dataset, require_ready
from isthmus.app.datasets.tables import DatasetExport
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.spreadsheets import BYTE_ORDER_MARK, csv_lines
from isthmus.app.storage import flush, flush_folder, remove
from isthmus.app.zips import streamed_zip
from isthmus.models.training.curation import stripping
from isthmus.models.training.curation.stripping import FILES, PER_SHEET, Item, Stripped
from isthmus.models.training.dataset import ABOUT
from isthmus.models.training.listing import LABELS
from isthmus.models.training.run import Report

ITEMS = "items.json"
NOT_ANONYMOUS = (
    "Tags, file names, patient IDs and the screen around each scan are removed. That does not make it anonymous: "
    "text can lie inside a scan, and a picture or a rare finding can itself point to a person."
)


class ExportView(BaseModel):
    id: int
    items: list[Item] = Field(description="Each row as it will be written")
    skipped: dict[str, int] = Field(description="Rows that could not be exported, by cause")
    sheets: int = Field(description="The number of contact sheets")
    left_out: list[int] = Field(description="The numbers that the review took out")
    reviewed_by: str | None
    reviewed_at: datetime | None
    notice: str = NOT_ANONYMOUS


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")

    export_id: int = Field(description="Of the export that was looked at")
    leave_out: list[int] = Field([], description="The numbers of the rows that show anything identifying")


def start_export(site: Site, dataset_id: int, by: str | None) -> ChoreView:
    """It replaces any earlier export, along with its review."""
    dataset = require_ready(find_dataset(site, dataset_id))
    running = latest_job(site, EXPORT, dataset_id)
    return running if running and not running.ended else start_job(site, EXPORT, dataset, by)


def write_export(site: Site, dataset_id: int, scratch: Path, report: Report) -> None:
    stored = find_dataset(site, dataset_id)
    if stored.untidy:
        tidy(site, dataset_id)
    dataset, draft = open_dataset(site, dataset_id), scratch / "export"
    stripped = stripping.strip(dataset, str(stored.kind), draft, report)
    if not stripped.items:
        raise Problem(422, " ".join(["None of its rows can be exported.", *stripped.skipped]))
    (draft / ITEMS).write_text(stripped.model_dump_json(), "utf-8")
    (draft / ABOUT).write_text(dataset.about.model_dump_json(indent=2), "utf-8")
    flush_folder(draft)
    with site.database.write() as session:
        if require_dataset(session, dataset_id, lock=True).erased_rows != stored.erased_rows:
            raise Problem(409, "A patient was erased from the data set meanwhile. Export it again.")
        session.execute(delete(DatasetExport).filter_by(dataset_id=dataset_id))
        session.add(export := DatasetExport(dataset_id=dataset_id))
        session.flush()
        remove(folder := export_folder(site, dataset_id, export.id))
        draft.rename(folder)
        flush([folder.parent])
    tidy(site, dataset_id)


def _export(session: Session, dataset_id: int) -> DatasetExport:
    require_dataset(session, dataset_id)
    if not (export := session.scalar(select(DatasetExport).filter_by(dataset_id=dataset_id))):
        raise Problem(404, "This data set has no export. Prepare one first.")
    return export


def _stripped(folder: Path) -> Stripped:
    return Stripped.model_validate_json((folder / ITEMS).read_bytes())


def _opened(site: Site, dataset_id: int) -> tuple[DatasetExport, Path]:
    with site.database.read() as session:
        export = _export(session, dataset_id)
    return export, export_folder(site, dataset_id, export.id)


def has_export(site: Site, dataset_id: int) -> bool:
    with site.database.read() as session:
        return bool(session.scalar(select(DatasetExport.id).filter_by(dataset_id=dataset_id)))


def view_export(site: Site, dataset_id: int) -> ExportView:
    export, folder = _opened(site, dataset_id)
    stripped = _stripped(folder)
    return ExportView(
        **dict(stripped),
        id=export.id,
        sheets=math.ceil(sum(item.has_picture for item in stripped.items) / PER_SHEET),
        left_out=export.left_out,
        reviewed_by=export.reviewed_by,
        reviewed_at=export.reviewed_at,
    )


def export_picture(site: Site, dataset_id: int, number: int) -> Path:
    if not (path := stripping.review_picture(_opened(site, dataset_id)[1], number)).is_file():
        raise Problem(404, "The export has no such picture.")
    return path


def contact_sheet(site: Site, dataset_id: int, sheet: int) -> bytes:
    """Sheets count from 1."""
    _, folder = _opened(site, dataset_id)
    numbers = [item.number for item in _stripped(folder).items if item.has_picture]
    if not (shown := numbers[max(sheet - 1, 0) * PER_SHEET : max(sheet, 0) * PER_SHEET]):
        raise Problem(404, "The export has no such contact sheet.")
    return stripping.contact_sheet(folder, shown)


def review_export(site: Site, dataset_id: int, review: Review, by: str) -> None:
    with site.database.write() as session:
        export = _export(session, dataset_id)
        if export.id != review.export_id:
            raise Problem(409, "The export was prepared anew, with other numbers. Review the new one.")
        rows = len(_stripped(export_folder(site, dataset_id, export.id)).items)
        if odd := [number for number in review.leave_out if not 1 <= number <= rows]:
            raise Problem(422, f"There is no row {odd[0]} to leave out: the numbers run from 1 to {rows}.")
        if len(left_out := sorted(set(review.leave_out))) == rows:
            raise Problem(422, "That leaves out every row, so there would be nothing to export.")
        export.left_out, export.reviewed_by, export.reviewed_at = left_out, by, now()


def as_csv(rows: list[dict[str, str]]) -> str:
    return BYTE_ORDER_MARK + csv_lines(table_of(rows))


def _members(folder: Path, items: list[Item]) -> Iterator[tuple[str, IO[bytes]]]:
    yield LABELS, io.BytesIO(as_csv([item.cells for item in items]).encode())
    yield ABOUT, (folder / ABOUT).open("rb")
    for item in items:
        for path in sorted((folder / FILES / str(item.number)).iterdir()):
            yield path.relative_to(folder).as_posix(), path.open("rb")


def export_zip(site: Site, dataset_id: int) -> Iterator[bytes]:
    """An ordinary data set, with the same splits."""
    export, folder = _opened(site, dataset_id)
    if not export.reviewed_at:
        raise Problem(409, "Nobody has reviewed this export. Look through its contact sheet first.")
    left_out = set(export.left_out)
    items = [item for item in _stripped(folder).items if item.number not in left_out]
    return streamed_zip(_members(folder, items), compressed=False)
