from datetime import date, datetime
from typing import Literal

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now

Kind = Literal["cytology", "pathology"]


class Outcome(Base):
    """A wrong entry is withdrawn, never rewritten."""

    __tablename__ = "outcomes"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    nodule_id: Mapped[int] = mapped_column(ForeignKey("nodules.id", ondelete="CASCADE"), index=True)
    kind: Mapped[Kind] = mapped_column(String(16))
    result: Mapped[str] = mapped_column(String(32))  # A key of `BETHESDA` or of `PATHOLOGY`.
    taken_on: Mapped[date | None]
    note: Mapped[str]
    entered_by: Mapped[str]
    entered_at: Mapped[datetime] = mapped_column(default=now)
    withdrawn_by: Mapped[str | None]
    withdrawn_at: Mapped[datetime | None]
