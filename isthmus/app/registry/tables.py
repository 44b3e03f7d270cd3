from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Index, String, text
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now

VersionState = Literal["candidate", "active", "retired"]
Action = Literal["added", "validated", "validation_deleted", "self_test_failed", "activated", "rolled_back", "retired"]


class ModelVersion(Base):
    """A bundle in the data directory. Results name it by `version` alone, so that is unique over tasks."""

    __tablename__ = "model_versions"
    __table_args__ = (Index(None, "task", unique=True, sqlite_where=text("active"), postgresql_where=text("active")),)

    version: Mapped[str] = mapped_column(String(64), primary_key=True)
    task: Mapped[str] = mapped_column(String(64))
    checksum: Mapped[str] = mapped_column(String(64))
    active: Mapped[bool]
    simulated: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)
    activated_at: Mapped[datetime | None]
    retired_at: Mapped[datetime | None]
    replaced: Mapped[str | None] = mapped_column(String(64))  # What a rollback returns to.

    @property
    def state(self) -> VersionState:
        return "active" if self.active else "retired" if self.retired_at else "candidate"


class ModelEvent(Base):
    """A line of a version's history."""

    __tablename__ = "model_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[str] = mapped_column(String(64), ForeignKey(ModelVersion.version), index=True)
    action: Mapped[Action] = mapped_column(String(32))
    actor: Mapped[str]
    note: Mapped[str]
    reason: Mapped[str] = mapped_column(default="")  # As the actor wrote it.
    at: Mapped[datetime] = mapped_column(default=now)


class PreviewedInput(Base):
    """What the active version and a candidate make of a recent input. It is no result, and reaches no physician."""

    __tablename__ = "previewed_inputs"

    version: Mapped[str] = mapped_column(String(64), ForeignKey(ModelVersion.version), primary_key=True)
    input_id: Mapped[int] = mapped_column(ForeignKey("inputs.id", ondelete="CASCADE"), primary_key=True, index=True)
    against: Mapped[str | None] = mapped_column(String(64))
    before: Mapped[str]  # A zone, or else the likeliest class, or that there is no opinion.
    after: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Prevalence(Base):
    __tablename__ = "prevalences"

    task: Mapped[str] = mapped_column(String(64), primary_key=True)
    value: Mapped[float]
