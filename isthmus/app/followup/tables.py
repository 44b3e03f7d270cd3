from datetime import date, datetime

from sqlalchemy import JSON, ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.cases.tables import Case
from isthmus.app.database import Base
from isthmus.app.nodules.tables import Nodule


class NoduleLink(Base):
    """Nodules with the same track are one nodule in several exams. Taking one exam out leaves the rest linked."""

    __tablename__ = "nodule_links"
    __table_args__ = (UniqueConstraint("track", "case_id"),)

    nodule_id: Mapped[int] = mapped_column(ForeignKey(Nodule.id, ondelete="CASCADE"), primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), index=True)
    track: Mapped[str] = mapped_column(String(32))


class FollowUp(Base):
    """The next scan that a patient's newest signed ultrasound calls for."""

    __tablename__ = "follow_ups"
    __table_args__ = (Index(None, "closed_at", "due_on", "case_id"),)

    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), primary_key=True)
    due_on: Mapped[date]
    reasons: Mapped[list[str]] = mapped_column(JSON)
    closed_at: Mapped[datetime | None]
    closed_by: Mapped[str | None]
    closed_because: Mapped[str | None]
