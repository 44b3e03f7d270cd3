from datetime import date, datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, Index, String, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now
from isthmus.app.patients.tables import Patient

ReviewState = Literal["new", "in_review", "signed"]
# Why a case cannot be signed: its files are of several patients, its identity is disputed, or it was split.
Hold = Literal["mixed", "conflict", "split"]


class Case(Base):
    """One exam. Its status follows from its jobs."""

    __tablename__ = "cases"
    __table_args__ = (
        UniqueConstraint("owner_id", "idempotency_key"),
        Index(None, "created_at", "id"),
        Index(None, "owner_id", "created_at", "id"),
        Index(None, "state", "created_at", "id"),
        Index(None, "exam_date", "created_at"),
        Index(None, "hold", "created_at", "id"),
    )

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    patient_id: Mapped[str | None] = mapped_column(ForeignKey(Patient.id), index=True)
    owner_id: Mapped[str] = mapped_column(String(64))
    owner_name: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(String(255))
    upload_sha256: Mapped[str] = mapped_column(String(64))  # Tells a retry from a reused key.
    simulated: Mapped[bool]
    labs: Mapped[dict[str, Any] | None]
    state: Mapped[ReviewState] = mapped_column(String(16), default="new")
    hold: Mapped[Hold | None] = mapped_column(String(16))
    split_from: Mapped[str | None] = mapped_column(ForeignKey("cases.id", ondelete="SET NULL"), index=True)
    identity: Mapped[dict[str, Any] | None]  # As it was sent or typed, whether or not that names a patient.
    exam_date: Mapped[date] = mapped_column(default=lambda: now().date())
    exam_date_assumed: Mapped[bool] = mapped_column(default=True)  # Then it is the day of the upload.
    age_years: Mapped[float | None]  # At the exam.
    revision: Mapped[int] = mapped_column(default=0)  # Counts its changes; see `locking`.
    edited_by: Mapped[str | None]
    grouped: Mapped[bool] = mapped_column(default=False)  # It has had a nodule, so none is proposed any more.
    neck: Mapped[dict[str, Any] | None]  # An `exams.neck.Neck`.
    created_at: Mapped[datetime] = mapped_column(default=now)


class Input(Base):
    """A stored `Source`."""

    __tablename__ = "inputs"
    __table_args__ = (UniqueConstraint("case_id", "position"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"))
    position: Mapped[int]
    name: Mapped[str]
    kind: Mapped[str | None] = mapped_column(String(32))
    problem: Mapped[str | None]
    # Each has the `name` that the user knows and the one that it is `stored` under in the case's folder.
    files: Mapped[list[dict[str, str]]] = mapped_column(JSON)
    sha256: Mapped[str] = mapped_column(String(64))
    identity: Mapped[dict[str, Any] | None]  # What its own headers say.
    after_signing: Mapped[bool] = mapped_column(default=False, server_default=false())  # So no part of the report.


class StoredResult(Base):
    """Never changed: the database refuses an update. An input's current result is that of its newest job."""

    __tablename__ = "results"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    input_sha256: Mapped[str] = mapped_column(String(64))
    models: Mapped[dict[str, Any]]  # The checksum of each version that was active, by its name.
    outcome: Mapped[str] = mapped_column(String(16))
    content: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
