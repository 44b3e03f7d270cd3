from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now
from isthmus.app.patients.tables import Patient


class Case(Base):
    """One exam. Its status follows from its jobs."""

    __tablename__ = "cases"
    __table_args__ = (
        UniqueConstraint("owner_id", "idempotency_key"),
        Index(None, "created_at", "id"),
        Index(None, "owner_id", "created_at", "id"),
    )

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    patient_id: Mapped[str | None] = mapped_column(ForeignKey(Patient.id), index=True)
    owner_id: Mapped[str] = mapped_column(String(64))
    owner_name: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(String(255))
    upload_sha256: Mapped[str] = mapped_column(String(64))  # Tells a retry from a reused key.
    simulated: Mapped[bool]
    labs: Mapped[dict[str, Any] | None]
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


class StoredResult(Base):
    """Never changed: the database refuses an update. An input's current result is that of its newest job."""

    __tablename__ = "results"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    input_sha256: Mapped[str] = mapped_column(String(64))
    models: Mapped[dict[str, Any]]  # The checksum of each version that was active, by its name.
    outcome: Mapped[str] = mapped_column(String(16))
    content: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Nodule(Base):
    """A nodule in the patient, as opposed to a result's findings, which are each one view of one."""

    __tablename__ = "nodules"
    __table_args__ = (UniqueConstraint("case_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"))
    number: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)
