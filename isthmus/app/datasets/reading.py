"""Find a stored data set, and open it as training and validation read one."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.datasets.folders import DATA, PICTURE, home_of, row_folder
from isthmus.app.datasets.tables import DatasetRow, StoredDataset
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.training.dataset import Dataset, read_dataset

REST_PREFIX = "/api/v1/admin/datasets"
PAGE_PREFIX = "/admin/datasets"
_NO_SUCH = "There is no such data set."


def subject_of(dataset_id: int) -> str:
    """Of the jobs that need the data set."""
    return f"dataset:{dataset_id}"


def require_dataset(session: Session, dataset_id: int, *, lock: bool = False) -> StoredDataset:
    found = session.get(StoredDataset, dataset_id, with_for_update=lock) if 0 < dataset_id < 2**31 else None
    if not found:
        raise Problem(404, _NO_SUCH)
    return found


def ready_datasets(site: Site) -> list[StoredDataset]:
    """Newest first."""
    with site.database.read() as session:
        return list(session.scalars(select(StoredDataset).filter_by(state="ready").order_by(StoredDataset.id.desc())))


def find_dataset(site: Site, id_or_name: int | str) -> StoredDataset:
    """No name is a number."""
    with site.database.read() as session:
        if isinstance(id_or_name, int) or (id_or_name.isdecimal() and len(id_or_name) < 10):
            return require_dataset(session, int(id_or_name))
        for each in session.scalars(select(StoredDataset)):
            if each.name.casefold() == id_or_name.casefold():
                return each
    raise Problem(404, _NO_SUCH)


def require_ready(dataset: StoredDataset) -> StoredDataset:
    if dataset.state != "ready":
        raise Problem(409, f"The data set {dataset.name} has not passed its check, so it cannot be used.")
    return dataset


def dataset_folder(site: Site, dataset_id: int) -> Path:
    """To read only."""
    return home_of(site, require_ready(find_dataset(site, dataset_id)).id) / DATA


def open_dataset(site: Site, dataset_id: int) -> Dataset:
    return read_dataset(dataset_folder(site, dataset_id))


def picture_url(dataset_id: int, fingerprint: str) -> str:
    return f"{REST_PREFIX}/{dataset_id}/pictures/{fingerprint}"


def picture_file(site: Site, dataset_id: int, fingerprint: str) -> Path:
    data = dataset_folder(site, dataset_id)
    with site.database.read() as session:
        kept = select(DatasetRow.line).filter_by(dataset_id=dataset_id, fingerprint=fingerprint, verdict="kept")
        line = session.scalar(kept.limit(1))
    if not (line and (path := row_folder(data, line) / PICTURE).is_file()):
        raise Problem(404, "The data set has no such row, or the row no picture.")
    return path
