from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now

Lane = Literal["quick", "slow"]
LANES: tuple[Lane, ...] = ("quick", "slow")
JobState = Literal["queued", "running", "done", "failed"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")


class Job(Base):
    """One analysis of one input. Or, with no input of its own, the drawing of further pictures for a result."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "lane", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    input_id: Mapped[int | None] = mapped_column(ForeignKey("inputs.id", ondelete="CASCADE"), index=True)
    pictures_for: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    lane: Mapped[Lane] = mapped_column(String(16))
    options: Mapped[dict[str, Any]]
    state: Mapped[JobState] = mapped_column(String(16), default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    strikes: Mapped[int] = mapped_column(default=0)
    # The service stopped during this attempt, so its loss is not the job's fault.
    excused: Mapped[bool] = mapped_column(default=False)
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Worker(Base):
    """A process that has loaded its models and takes jobs."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    lane: Mapped[Lane] = mapped_column(String(16))
    lease_until: Mapped[datetime]
