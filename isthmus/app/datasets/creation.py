"""Begin a data set, whose rows a worker then reads, and delete one."""

import os
import shutil
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from isthmus.app.cases.uploads import Upload
from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.datasets.folders import UPLOAD, home_of
from isthmus.app.datasets.plans import BuildPlan, ImportPlan, Plan
from isthmus.app.datasets.reading import PAGE_PREFIX, require_dataset, subject_of
from isthmus.app.datasets.tables import DatasetExport, StoredDataset
from isthmus.app.datasets.trees import MAX_DATASET_FILES, lay_out
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.storage import flush, flush_folder, remove
from isthmus.models.training.dataset import DatasetError

CHECK, EXPORT = "check_dataset", "export_dataset"


class DatasetUpload(Upload):
    """A zip, or the files of a folder under their paths in it."""

    def require_room(self) -> None:
        if len(self.files) == MAX_DATASET_FILES:
            raise Problem(413, f"A data set holds at most {MAX_DATASET_FILES:,} files. Split it.")

    def add(self, source: Path) -> None:
        """From this machine's own disk."""
        walked = (Path(folder, name) for folder, _, names in os.walk(source, followlinks=True) for name in names)
        for path in filter(Path.is_file, walked) if source.is_dir() else [source]:
            self.begin_file(path.relative_to(source if source.is_dir() else source.parent).as_posix())
            with path.open("rb") as file:
                shutil.copyfileobj(file, self)


def require_free_name(site: Site, name: str) -> None:
    with site.database.read() as session:
        if name.casefold() in map(str.casefold, session.scalars(select(StoredDataset.name))):
            raise _name_taken(name)


def _name_taken(name: str) -> Problem:
    return Problem(409, f"Another data set is already called {name}. Choose another name.")


def start_job(site: Site, kind: str, dataset: StoredDataset, by: str | None, **arguments: object) -> ChoreView:
    verb, page = ("Check", "") if kind == CHECK else ("Export", "/export")
    return queue.start(
        site,
        kind,
        {"dataset_id": dataset.id, **arguments},
        title=f"{verb} the data set {dataset.name}",
        subject=subject_of(dataset.id),
        link=f"{PAGE_PREFIX}/{dataset.id}{page}",
        started_by=by,
    )


def latest_job(site: Site, kind: str, dataset_id: int) -> ChoreView | None:
    return next(iter(queue.find(site, kind=kind, subject=subject_of(dataset_id), limit=1)), None)


def _begin(site: Site, plan: Plan, by: str | None, tree: Path | None = None) -> ChoreView:
    require_free_name(site, plan.name)
    dataset = StoredDataset(name=plan.name, created_by=by, built_for=plan.task if isinstance(plan, BuildPlan) else None)
    try:
        with site.database.write() as session:
            session.add(dataset)
            session.flush()
            remove(home := home_of(site, dataset.id))  # SQLite gives out an id again that was never committed.
            home.parent.mkdir(mode=0o700, exist_ok=True)
            home.mkdir()
            if tree:
                tree.rename(home / UPLOAD)
            flush([home, home.parent, site.storage.root])
    except IntegrityError:
        raise _name_taken(plan.name) from None
    return start_job(site, CHECK, dataset, by, plan=plan.model_dump())


def import_dataset(site: Site, upload: DatasetUpload, plan: ImportPlan, by: str | None) -> ChoreView:
    """The upload is durable by now. The job's arguments hold the `dataset_id`."""
    upload.end_file()
    if not upload.files:
        raise Problem(422, "The upload holds no file. Send a zip, or a folder's files, in the form field `files`.")
    try:
        lay_out(upload.files, tree := upload.scratch / UPLOAD)
    except DatasetError as error:
        raise Problem(422, str(error)) from error
    flush_folder(tree)
    return _begin(site, plan, by, tree)


def build_dataset(site: Site, plan: BuildPlan, by: str | None) -> ChoreView:
    return _begin(site, plan, by)


def forget_jobs(site: Site, dataset_id: int) -> None:
    """One that crashed has left copies of the files in its scratch folder."""
    for kind in (CHECK, EXPORT):
        for job in queue.find(site, kind=kind, subject=subject_of(dataset_id)):
            if job.state in ("failed", "cancelled"):
                queue.delete(site, job.id)


def delete_dataset(site: Site, dataset_id: int) -> None:
    """Models that were trained on it stay, and so does the evidence that was measured on it."""
    if busy := queue.find(site, subject=subject_of(dataset_id), unfinished=True):
        raise Problem(409, f"The job “{busy[0].title}” needs this data set. Wait for it, or cancel it.")
    # Its row goes last, so that a crash leaves no files that nothing knows of.
    with site.database.write() as session:
        dataset = require_dataset(session, dataset_id, lock=True)
        dataset.state, dataset.error = "failed", "Its deletion was interrupted. Delete it again."
        session.execute(delete(DatasetExport).filter_by(dataset_id=dataset_id))
    site.storage.discard(home_of(site, dataset_id))
    forget_jobs(site, dataset_id)
    with site.database.write() as session:
        session.execute(delete(StoredDataset).filter_by(id=dataset_id))
