"""Take a patient or a case out of every data set, and remove the files that no row names any more."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from isthmus.app.cases.tables import Input
from isthmus.app.datasets.creation import CHECK, forget_jobs, latest_job
from isthmus.app.datasets.folders import DATA, ROWS, UPLOAD, export_folder, home_of, row_folder, write_labels
from isthmus.app.datasets.tables import DatasetExport, DatasetRow, StoredDataset
from isthmus.app.site import Site
from isthmus.models.inputs.identity import key_of
from isthmus.models.training.dataset import fingerprint_of

VALUES_AT_ONCE = 500
UNCHECKED = "A patient was erased before its check had ended, so its unread files were removed. Import it again."
_FOUND_BY: tuple[InstrumentedAttribute[str | None], ...] = (
    DatasetRow.patient_key,
    DatasetRow.header_key,
    DatasetRow.case_id,
    DatasetRow.fingerprint,
)


def patient_key(identifier: str | None) -> str | None:
    return hashlib.sha256(key_of(" ".join(identifier.split())).encode()).hexdigest() if identifier else None


def was_erased(row: Mapping[str, Any], keys: Collection[str]) -> bool:
    return any(row[column.key] in keys for column in _FOUND_BY)


def _batches(values: Iterable[str]) -> Iterable[list[str]]:
    left = iter(values)
    return iter(lambda: list(islice(left, VALUES_AT_ONCE)), [])


def _fingerprints(session: Session, case_ids: Collection[str]) -> set[str]:
    """A plain picture names no patient, but an import may hold the very file that their case does."""
    queries = (select(Input.sha256).where(Input.case_id.in_(batch)) for batch in _batches(case_ids))
    return {fingerprint_of([digest]) for query in queries for digest in session.scalars(query)}


def erase_from_datasets(site: Site, *, case_ids: Collection[str] = (), identifiers: Collection[str] = ()) -> int:
    """Gives the number of rows removed. Call it outside a transaction, before the cases are deleted."""
    removed = 0
    with site.database.write() as session:
        datasets = {each.id: each for each in session.scalars(select(StoredDataset).with_for_update())}
        keys = {*case_ids, *filter(None, map(patient_key, identifiers))}
        keys |= _fingerprints(session, case_ids) if identifiers else set()
        for column in _FOUND_BY if datasets else ():
            for batch in _batches(keys):
                erasing = delete(DatasetRow).where(column.in_(batch)).returning(DatasetRow.dataset_id)
                for dataset_id in session.scalars(erasing).all():
                    datasets[dataset_id].erased_rows += 1
                    datasets[dataset_id].untidy = True
                    removed += 1
                    session.execute(delete(DatasetExport).filter_by(dataset_id=dataset_id))
        for dataset in datasets.values():
            if dataset.state == "checking":
                dataset.erased_meanwhile = sorted(keys.union(dataset.erased_meanwhile))
    for dataset in datasets.values():
        job = latest_job(site, CHECK, dataset.id) if dataset.state == "checking" and identifiers else None
        if job and job.state in ("failed", "cancelled"):
            give_up(site, dataset.id, UNCHECKED)
        elif dataset.untidy:
            tidy(site, dataset.id)
        else:
            continue
        forget_jobs(site, dataset.id)
    return removed


def give_up(site: Site, dataset_id: int, error: str) -> None:
    """Ends a check. Its upload goes too: no erasure could find a patient in files that were never read."""
    with site.database.write() as session:
        unchecked = update(StoredDataset).filter_by(id=dataset_id, state="checking")
        session.execute(unchecked.values(state="failed", error=error.replace("\0", ""), untidy=True))
    tidy(site, dataset_id)


def tidy(site: Site, dataset_id: int) -> None:
    """Brings a checked data set's folder in step with its rows. After a crash, the next erasure does it."""
    home = home_of(site, dataset_id)
    with site.database.write() as session:
        if not (dataset := session.get(StoredDataset, dataset_id, with_for_update=True)):
            return
        rows = select(DatasetRow.line, DatasetRow.cells).filter_by(dataset_id=dataset_id, verdict="kept")
        kept = {row_folder(home / DATA, line): cells for line, cells in session.execute(rows.order_by(DatasetRow.line))}
        export_id = session.scalar(select(DatasetExport.id).filter_by(dataset_id=dataset_id))
        if dataset.erased_rows and (home / DATA).exists():
            write_labels(home / DATA, [cells or {} for cells in kept.values()], dataset.separator)
        needed = {*kept, export_folder(site, dataset_id, export_id or 0)}
        stale = {home / UPLOAD, *home.glob("export-*"), *(home / DATA / ROWS).glob("*")} - needed
    for path in stale:
        site.storage.discard(path)
    with site.database.write() as session:
        unchanged = update(StoredDataset).filter_by(id=dataset_id, erased_rows=dataset.erased_rows)
        session.execute(unchanged.values(untidy=False))
