from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now
from isthmus.app.registry.tables import ModelVersion


class Validation(Base):
    """One version on one data set. It outlives the data set, and knows a case by its fingerprint alone."""

    __tablename__ = "validations"
    __table_args__ = (UniqueConstraint("version", "dataset_id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[str] = mapped_column(String(64), ForeignKey(ModelVersion.version))
    dataset_id: Mapped[int]
    dataset_name: Mapped[str]
    local: Mapped[bool]  # The cases come from this hospital.
    simulated: Mapped[bool]  # The data set is.
    counts_as_evidence: Mapped[bool]  # It has enough cases, and they are real unless the model is simulated too.
    cases: Mapped[int]
    auc: Mapped[dict[str, Any]]
    cohort: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    findings: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    scores: Mapped[list[dict[str, Any]]] = mapped_column(JSON, deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
