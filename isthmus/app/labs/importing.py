"""A table of lab values becomes one case for each patient in it."""

import hashlib
from contextlib import closing

from pydantic import BaseModel, Field

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.creation import create_case
from isthmus.app.cases.uploads import Upload
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.models.inputs.labs.files import read_table_file
from isthmus.models.inputs.labs.tables import Entry
from isthmus.models.inputs.source import UnreadableError


class ImportedRow(BaseModel):
    place: str = Field(description='Such as "line 5"')
    patient_id: str | None = None
    case_id: str | None = Field(None, description="Null where `problem` says why")
    imported_before: bool = False
    problem: str | None = None


class Import(BaseModel):
    rows: list[ImportedRow]
    unused: list[str] = Field(description="Columns and tests that name no known lab value or finding")


def import_table(service: Service, caller: Caller, upload: Upload) -> Import:
    """The table itself is not kept, since it would put other patients' data into each case."""
    upload.end_file()
    if len(upload.files) != 1 or upload.labs:
        raise Problem(422, "Send one CSV or xlsx file, in a form field called `files`.")
    [file] = upload.files
    try:
        reading = read_table_file(file.path)
    except UnreadableError as error:
        raise Problem(422, str(error)) from None
    digest = upload.digest_of(file.path)
    rows = [_import(service, caller, entry, file.name, digest) for entry in reading.entries]
    return Import(rows=rows, unused=reading.unused)


def _import(service: Service, caller: Caller, entry: Entry, file_name: str, file_digest: str) -> ImportedRow:
    if not (labs := entry.labs):
        return ImportedRow(place=entry.place, problem=entry.problem)
    # So that a table can be sent again with its bad rows mended. Without an ID, equal values may be another patient's.
    identity = labs.digest() + ("" if labs.patient_id else file_digest + entry.place)
    with closing(Upload(service)) as upload:
        upload.labs, upload.labs_name = labs, f"{file_name}, {entry.place}"
        key = f"labs-{hashlib.sha256(identity.encode()).hexdigest()}"
        case_id = create_case(service, caller, upload, idempotency_key=key)
    return ImportedRow(
        place=entry.place, patient_id=labs.patient_id, case_id=case_id, imported_before=case_id != upload.case_id
    )
