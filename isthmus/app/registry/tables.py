from datetime import datetime

from sqlalchemy import Index, String, text
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now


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


class Prevalence(Base):
    __tablename__ = "prevalences"

    task: Mapped[str] = mapped_column(String(64), primary_key=True)
    value: Mapped[float]
