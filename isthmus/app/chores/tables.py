from typing import Any, Literal

from sqlalchemy import Index, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.jobs.tables import Leased

ChoreState = Literal["queued", "running", "done", "failed", "cancelled"]


class Chore(Leased):
    __tablename__ = "chores"
    __table_args__ = (Index(None, "state", "lane", "id"), {"sqlite_autoincrement": True})

    kind: Mapped[str] = mapped_column(String(32))  # Names a module in `worker.chores`.
    title: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)
    link: Mapped[str | None]
    arguments: Mapped[dict[str, Any]]
    started_by: Mapped[str | None]
    state: Mapped[ChoreState] = mapped_column(String(16), default="queued")
    cancelling: Mapped[bool] = mapped_column(default=False)
    stage: Mapped[str | None]
    curves: Mapped[dict[str, Any]] = mapped_column(default=dict)
    result: Mapped[dict[str, Any] | None]
    error_status: Mapped[int | None]
