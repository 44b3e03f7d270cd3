"""A data set and its check, as pages, REST and commands show them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import func, select

from isthmus.app.chores.views import ChoreView
from isthmus.app.datasets.creation import CHECK, latest_job
from isthmus.app.datasets.reading import require_dataset
from isthmus.app.datasets.tables import DatasetRow, State, StoredDataset
from isthmus.app.site import Site
from isthmus.app.wording import counted
from isthmus.models.inputs.source import SLIDE
from isthmus.models.training.curation.checking import Verdict
from isthmus.models.training.listing import SPLIT_NAMES, SPLITS, Split
from isthmus.models.training.recipes.nodule.examples import CLASSES, FURTHER_LABELS

FEW_TEST_ROWS = 20


class DatasetSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    name: str
    state: State = Field(description="Only one that is ready can be used")
    error: str | None
    kind: str | None = Field(description="Of its inputs: ultrasound, mri, slide or labs")
    built_for: str | None = Field(description="The task, if it was built from the site's cases")
    simulated: bool
    rows: int = Field(0, description="Those that were kept")
    erased_rows: int
    created_by: str | None
    created_at: datetime


class DatasetView(DatasetSummary):
    job: ChoreView | None = Field(description="Its check")
    classes: dict[str, dict[Split, int]] = Field(description="Rows by label and split")
    patients: dict[Split, int] = Field(description="By split, of the rows that name one")
    scanners: dict[str, int] = Field(description="Rows by scanner, where it is known")
    left_out: dict[Verdict, int] = Field(description="Rows by cause")
    moved: int = Field(description="Rows that changed split, since their patient or picture stood on both sides")
    warnings: list[str]


class RowView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    line: int = Field(description="In the labels.csv that was imported")
    name: str | None = Field(description="Its file, as it was written")
    case_id: str | None
    label: str | None
    split: Split | None
    scanner: str | None
    fingerprint: str | None
    verdict: Verdict
    note: str | None


class RowPage(BaseModel):
    rows: list[RowView]
    next_cursor: int | None


def list_datasets(site: Site) -> list[DatasetSummary]:
    """Newest first."""
    kept = select(DatasetRow.dataset_id, func.count()).filter_by(verdict="kept").group_by(DatasetRow.dataset_id)
    with site.database.read() as session:
        rows = dict(session.execute(kept).all())
        return [
            DatasetSummary.model_validate(each).model_copy(update={"rows": rows.get(each.id, 0)})
            for each in session.scalars(select(StoredDataset).order_by(StoredDataset.id.desc()))
        ]


def _warnings(dataset: StoredDataset, classes: dict[str, dict[Split, int]], unnamed: int) -> Iterator[str]:
    if unnamed:
        yield (
            f"No patient is named for {counted(unnamed, 'row')}, so one patient may stand on both sides of the split "
            "and flatter the evidence. Add a column patient."
        )
    diagnoses = {label: counts for label, counts in classes.items() if label not in FURTHER_LABELS}
    if len(diagnoses) < 2:
        yield "It holds fewer than two classes, so it can neither train nor validate a model."
    elif dataset.kind != SLIDE and not dataset.built_for and set(diagnoses) != set(CLASSES):
        yield "Models of malignancy need exactly the labels benign and malignant, so they cannot use this data set."
    if untaught := [label for label, counts in diagnoses.items() if not counts["train"]]:
        yield (
            f"The train split has no {' and no '.join(untaught)} row, so it cannot train a model. "
            "For that, import it again and let the splits be drawn anew."
        )
    for label, counts in diagnoses.items():
        if counts["test"] < FEW_TEST_ROWS:
            yield f"The test split has {counted(counts['test'], f'{label} row')}, so its evidence will be uncertain."


def view_dataset(site: Site, dataset_id: int) -> DatasetView:
    own = DatasetRow.dataset_id == dataset_id
    columns = DatasetRow.verdict, DatasetRow.label, DatasetRow.split, DatasetRow.scanner, DatasetRow.moved
    people = (
        select(DatasetRow.split, func.count(DatasetRow.patient_key.distinct())).where(own).filter_by(verdict="kept")
    )
    with site.database.read() as session:
        dataset = require_dataset(session, dataset_id)
        groups = session.execute(
            select(*columns, func.count(), func.count(DatasetRow.patient_key)).where(own).group_by(*columns)
        ).all()
        patients = dict(session.execute(people.group_by(DatasetRow.split)).all())

    classes: dict[str, dict[Split, int]] = defaultdict(lambda: dict.fromkeys(SPLITS, 0))
    scanners, left_out, totals = Counter[str](), Counter[str](), Counter[str]()
    for verdict, label, split, scanner, moved, rows, named in groups:
        if verdict == "kept":
            classes[str(label)][SPLIT_NAMES[str(split)]] += rows
            scanners.update({scanner: rows} if scanner else {})
            totals.update(rows=rows, moved=rows * moved, unnamed=rows - named)
        else:
            left_out[verdict] += rows
    classes = dict(sorted(classes.items()))
    return DatasetView(
        **DatasetSummary.model_validate(dataset).model_dump() | {"rows": totals["rows"]},
        job=latest_job(site, CHECK, dataset_id),
        classes=classes,
        patients={split: patients.get(split, 0) for split in SPLITS},
        scanners=dict(scanners.most_common()),
        left_out=left_out,
        moved=totals["moved"],
        warnings=list(_warnings(dataset, classes, totals["unnamed"])) if dataset.state == "ready" else [],
    )


def list_rows(site: Site, dataset_id: int, *, noted: bool, cursor: int, limit: int) -> RowPage:
    """By line. With `noted`, only those that were left out or moved."""
    query = select(DatasetRow).filter_by(dataset_id=dataset_id).where(DatasetRow.line > cursor)
    query = query.where(DatasetRow.note.is_not(None)) if noted else query
    with site.database.read() as session:
        require_dataset(session, dataset_id)
        rows = session.scalars(query.order_by(DatasetRow.line).limit(limit + 1)).all()
    return RowPage(rows=rows[:limit], next_cursor=rows[limit - 1].line if len(rows) > limit else None)
