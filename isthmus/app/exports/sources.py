"""The DICOM files that a report covers."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from isthmus.app.cases.tables import Input
from isthmus.app.reports.coded import File
from isthmus.app.reports.views import Report
from isthmus.app.site import Site
from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.source import ULTRASOUND, UnreadableError


def dicom_files(site: Site, report: Report) -> Iterator[tuple[File, Path]]:
    """The first of each input. Ultrasound comes first, and what is no input of any kind last."""
    with site.database.read() as session:
        rows = session.execute(select(Input.id, Input.files).filter_by(case_id=report.case_id))
        stored = {row.id: row.files for row in rows}
    folder = site.storage.case_folder(report.case_id)
    for file in sorted(report.coded.files, key=lambda each: (each.kind != ULTRASOUND, not each.kind)):
        for path in (folder / each["stored"] for each in stored.get(file.input_id, ())):
            with suppress(UnreadableError):
                if format_of(path) == "DICOM":
                    yield file, path
                    break


def has_dicom(site: Site, report: Report) -> bool:
    return any(dicom_files(site, report))
