"""Where stored files and their rows disagree."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, select

from isthmus.app.cases.tables import Case, Input
from isthmus.app.datasets.tables import StoredDataset
from isthmus.app.inbound.tables import Instance, Study
from isthmus.app.jobs.tables import Job
from isthmus.app.storage import Storage

_AT_ONCE = 500
_KINDS = ("input-", "instance-", "job-")  # Any other name is left to whoever made it.


def missing_files(connection: Connection, storage: Storage) -> Iterator[Path]:
    """Inputs that a row names and the disk lacks."""
    for case_id, files in connection.execute(select(Input.case_id, Input.files).execution_options(yield_per=_AT_ONCE)):
        paths = (storage.case_folder(case_id) / file["stored"] for file in files)
        yield from (path for path in paths if not path.is_file())


def stray_files(connection: Connection, storage: Storage) -> Iterator[Path]:
    """What no row names. An upload that is being stored is among them."""
    datasets = {str(each) for each in connection.scalars(select(StoredDataset.id))}
    yield from (home for home in sorted(storage.root.glob("datasets/*")) if home.name not in datasets)
    yield from _strays_of_cases(connection, storage)


def _strays_of_cases(connection: Connection, storage: Storage) -> Iterator[Path]:
    folders = (folder for group in storage.cases.glob("??") for folder in sorted(group.glob("*/")))
    while some := {folder.name: folder for folder in islice(folders, _AT_ONCE)}:
        known = set(connection.scalars(select(Case.id).where(Case.id.in_(some))))
        known |= set(connection.scalars(select(Study.id).where(Study.id.in_(some))))  # Its case is yet to come.
        inputs = connection.execute(select(Input.case_id, Input.files).where(Input.case_id.in_(some)))
        named = {some[case_id] / file["stored"] for case_id, files in inputs for file in files}
        instances = connection.execute(select(Instance.study_id, Instance.stored).where(Instance.study_id.in_(some)))
        named |= {some[study_id] / stored for study_id, stored in instances}
        started = select(Job.case_id, Job.id, Job.attempts).where(Job.case_id.in_(some), Job.state != "queued")
        for case_id, job_id, attempt in connection.execute(started):
            named.add(storage.derived_folder(case_id, job_id=job_id, attempt=attempt))
        for case_id, folder in some.items():
            if case_id in known:
                yield from sorted({path for path in folder.glob("*") if path.name.startswith(_KINDS)} - named)
            else:
                yield folder
