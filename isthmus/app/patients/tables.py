from datetime import date, datetime

from sqlalchemy import String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now


class Patient(Base):
    """Known by issuer and identifier, never by name. URLs and logs carry only the random `id`."""

    __tablename__ = "patients"
    __table_args__ = (UniqueConstraint("issuer", "identifier"),)

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    issuer: Mapped[str] = mapped_column(default="")
    identifier: Mapped[str] = mapped_column(index=True)
    name: Mapped[str | None]
    birth_date: Mapped[date | None]
    sex: Mapped[str | None] = mapped_column(String(16))
    created_at: Mapped[datetime] = mapped_column(default=now)
