from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now
from isthmus.models.inputs.identity import Identity, Sex


class Patient(Base):
    """Known by issuer and identifier, never by name. URLs and logs carry only the random `id`."""

    __tablename__ = "patients"
    __table_args__ = (UniqueConstraint("identifier_key", "issuer_key"),)

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    identifier: Mapped[str]
    issuer: Mapped[str | None]
    # The same two as they are compared. No issuer is the empty key.
    identifier_key: Mapped[str]
    issuer_key: Mapped[str]
    name: Mapped[str | None]
    birth_date: Mapped[date | None]
    sex: Mapped[Sex | None] = mapped_column(String(16))
    revision: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def identity(self) -> Identity:
        return Identity.model_validate(self, from_attributes=True)


class Refiling(Base):
    """What a case's patient and exam date were before a physician changed them."""

    __tablename__ = "refilings"

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    before: Mapped[dict[str, Any]]  # An `Identity`.
    after_signing: Mapped[bool]
    changed_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
