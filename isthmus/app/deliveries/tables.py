from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.cases.tables import Case
from isthmus.app.database import Base, now

# "dropped": there turned out to be nothing to send.
DeliveryState = Literal["pending", "sent", "failed", "dropped"]


class Destination(Base):
    __tablename__ = "destinations"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    target: Mapped[dict] = mapped_column(JSON)  # A `views.Target`.
    secret: Mapped[str | None]  # A webhook's. It signs, so it cannot be stored as a hash.
    paused: Mapped[bool]
    preliminary_since: Mapped[datetime | None]  # Cases from then on are also sent unsigned.

    @property
    def preliminary(self) -> bool:
        return self.preliminary_since is not None


class Delivery(Base):
    """It holds nothing of a patient: what is sent is made from the report each time."""

    __tablename__ = "deliveries"
    __table_args__ = (
        UniqueConstraint("case_id", "destination_id", "edition"),
        Index(None, "state", "destination_id", "due_at"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"))
    destination_id: Mapped[int] = mapped_column(ForeignKey(Destination.id, ondelete="CASCADE"))
    edition: Mapped[int]  # 0 is preliminary, 1 is as signed, and each addendum adds one.
    state: Mapped[DeliveryState] = mapped_column(String(16), default="pending")
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now)  # During an attempt, when that counts as lost.
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    sent_at: Mapped[datetime | None]
