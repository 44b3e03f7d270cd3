from datetime import datetime
from typing import Any, Literal, get_args

from sqlalchemy import BigInteger, Index, Integer, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base

Action = Literal[
    "viewed", "searched", "received", "changed", "signed", "exported", "erased", "signed_in", "signed_out", "refused"
]
ACTIONS: tuple[Action, ...] = get_args(Action)


class AuditEvent(Base):
    """The database refuses to change or delete one. It has no foreign key, since it outlives what it names."""

    __tablename__ = "audit_events"
    __table_args__ = (
        *(Index(None, column, "id") for column in ("actor_id", "action", "case_id", "patient_id")),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True)
    actor_id: Mapped[str] = mapped_column(String(64))
    action: Mapped[Action] = mapped_column(String(16))
    what: Mapped[str]
    route: Mapped[str | None]
    case_id: Mapped[str | None] = mapped_column(String(32))
    patient_id: Mapped[str | None] = mapped_column(String(32))
    ids: Mapped[dict[str, Any] | None]
