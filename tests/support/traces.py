"""Look for a text wherever an installation keeps things."""

from pydicom.uid import generate_uid
from sqlalchemy import MetaData, select

from tests.models.inputs.samples import dicom, scan

# Unlike anything else in an installation, and with no letter that a hexadecimal id could spell.
PLANTED = {"PatientID": "QZX-77123", "PatientName": "Plantedsurname^Wilhelmina", "PatientBirthDate": "19610317"}
PLANTED_WORDS = ("plantedsurname", "wilhelmina", "qzx-77123", "qzx77123")


def planted_in(content):
    content = (content.encode() if isinstance(content, str) else content).lower()
    return [word for word in PLANTED_WORDS if word.encode() in content]


def files_with_planted(folder):
    """Byte by byte, so SQLite's free pages and its log count."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)) for path in files if planted_in(path.read_bytes() + str(path).encode())}


def tables_with(site, found=planted_in):
    """Of all tables that the database has, whether or not the code declares them."""
    with site.database.engine.connect() as connection:
        (everything := MetaData()).reflect(connection)
        rows = {name: connection.execute(select(table)).all() for name, table in everything.tables.items()}
    return {name for name, each in rows.items() if found(repr([tuple(row) for row in each]))}


def planted_scan(seed=0, **tags):
    """An instance of a study of its own, as a scanner sends it."""
    uids = {key: generate_uid() for key in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")}
    return dicom(scan(seed), **PLANTED | uids | tags)
