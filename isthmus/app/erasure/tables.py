from datetime import datetime

from sqlalchemy import JSON, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now


class Erasure(Base):
    """Written before anything is removed, so that whatever stops half-way is taken up again. It holds only our ids."""

    __tablename__ = "erasures"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    actor_id: Mapped[str] = mapped_column(String(64))
    # Set where the person is to go, wherever their ID is found, and not only these cases.
    patient_id: Mapped[str | None] = mapped_column(String(32))
    case_ids: Mapped[list[str]] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=now)
    removed_at: Mapped[datetime | None]  # Rows and files are gone.
    finished_at: Mapped[datetime | None] = mapped_column(index=True)  # So are their traces in the database's file.


class RetentionPeriod(Base):
    """The site's setting: it is on while this table has its one row."""

    __tablename__ = "retention_period"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=1)
    days: Mapped[int]
    next_run_at: Mapped[datetime]
