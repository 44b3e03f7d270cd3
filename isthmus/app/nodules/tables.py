from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from isthmus.app.cases.tables import Case, Input
from isthmus.app.database import Base, now
from isthmus.app.outcomes.tables import Outcome

Side = Literal["right", "left", "isthmus"]
Level = Literal["upper", "middle", "lower"]
Plane = Literal["transverse", "longitudinal"]


class View(Base):
    """A nodule in one file and one plane. It names places and not a result, so it outlives a new run."""

    __tablename__ = "nodule_views"

    id: Mapped[int] = mapped_column(primary_key=True)
    nodule_id: Mapped[int] = mapped_column(ForeignKey("nodules.id", ondelete="CASCADE"), index=True)
    input_id: Mapped[int] = mapped_column(ForeignKey(Input.id, ondelete="CASCADE"), index=True)
    plane: Mapped[Plane | None] = mapped_column(String(16))
    # A `frame`, `pane` and `box` for each frame that shows it: one for a still, several for a loop.
    marks: Mapped[list[dict[str, Any]]] = mapped_column(JSON)


class Nodule(Base):
    """A nodule in the patient, as opposed to a result's findings. Holds only what the physician entered."""

    __tablename__ = "nodules"
    __table_args__ = (UniqueConstraint("case_id", "number"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"))
    number: Mapped[int]
    side: Mapped[Side | None] = mapped_column(String(16))
    level: Mapped[Level | None] = mapped_column(String(16))
    # Typed, or measured and then confirmed. Where one is null, the views' measurement is shown.
    length_mm: Mapped[float | None]
    width_mm: Mapped[float | None]
    depth_mm: Mapped[float | None]
    confirmed_mm: Mapped[float | None]  # The largest diameter. It counts only while it still is the largest.
    descriptors: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)

    views: Mapped[list[View]] = relationship(cascade="all, delete-orphan", lazy="selectin", order_by=View.id)
    outcomes: Mapped[list[Outcome]] = relationship(cascade="all, delete-orphan", lazy="selectin")
