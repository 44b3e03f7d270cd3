from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now

State = Literal["checking", "ready", "failed"]
MAX_NAME_LENGTH = 64


class StoredDataset(Base):
    """Once it is ready, only an erasure changes it."""

    __tablename__ = "datasets"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(MAX_NAME_LENGTH), unique=True)
    state: Mapped[State] = mapped_column(String(16), default="checking")
    error: Mapped[str | None]
    kind: Mapped[str | None] = mapped_column(String(32))  # Of its inputs. The check finds it out.
    built_for: Mapped[str | None] = mapped_column(String(64))  # The task, if it is made of the site's own cases.
    simulated: Mapped[bool] = mapped_column(default=False)
    # Its table is written as it was read, since the separator tells how numbers are meant.
    separator: Mapped[str] = mapped_column(String(1), default=",")
    erased_rows: Mapped[int] = mapped_column(default=0)
    # Digests of whom an erasure named while the rows were still being read.
    erased_meanwhile: Mapped[list[str]] = mapped_column(JSON, default=list)
    untidy: Mapped[bool] = mapped_column(default=False)  # Its folder may hold files that no row names any more.
    created_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class DatasetRow(Base):
    """A row as it was given, whether it was kept or left out."""

    __tablename__ = "dataset_rows"
    __table_args__ = (Index(None, "fingerprint", "dataset_id"),)

    dataset_id: Mapped[int] = mapped_column(ForeignKey(StoredDataset.id, ondelete="CASCADE"), primary_key=True)
    line: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str | None]  # Its file, as it was written.
    label: Mapped[str | None]
    verdict: Mapped[str] = mapped_column(String(16))  # A `checking.Verdict`.
    note: Mapped[str | None]
    moved: Mapped[bool]
    split: Mapped[str | None] = mapped_column(String(8))
    scanner: Mapped[str | None]
    fingerprint: Mapped[str | None] = mapped_column(String(16))
    # What an erasure finds it by: `patient_key` of its column `patient` and of its DICOM header, and its case.
    patient_key: Mapped[str | None] = mapped_column(String(64), index=True)
    header_key: Mapped[str | None] = mapped_column(String(64), index=True)
    case_id: Mapped[str | None] = mapped_column(String(32), index=True)
    cells: Mapped[dict[str, Any] | None]  # Its line in the stored `labels.csv`, if it was kept.


class DatasetExport(Base):
    """A data set has at most one. A new one gets a new id, so that no review passes what it has not seen."""

    __tablename__ = "dataset_exports"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[int] = mapped_column(ForeignKey(StoredDataset.id, ondelete="CASCADE"), unique=True)
    left_out: Mapped[list[int]] = mapped_column(JSON, default=list)
    reviewed_by: Mapped[str | None]
    reviewed_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
