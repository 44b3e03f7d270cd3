from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.cases.tables import Case
from isthmus.app.database import Base, now

# For the most suspicious thing in the case. The last three answer to the model's zones.
Suspicion = Literal["no_nodule", "low", "indeterminate", "high"]


class OwnRead(Base):
    """Never changed. A physician who thinks again adds another."""

    __tablename__ = "own_reads"
    __table_args__ = (Index(None, "case_id", "reader_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"))
    reader_id: Mapped[str] = mapped_column(String(64))
    reader_name: Mapped[str]
    suspicion: Mapped[Suspicion] = mapped_column(String(16))
    blind: Mapped[bool]
    model_suspicion: Mapped[Suspicion | None] = mapped_column(String(16))
    model: Mapped[str | None] = mapped_column(String(64))
    created_at: Mapped[datetime] = mapped_column(default=now)


class OwnReadFirst(Base):
    """The site's setting: it is on while this table has its one row."""

    __tablename__ = "own_read_first"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=1)
    since: Mapped[datetime] = mapped_column(default=now)
