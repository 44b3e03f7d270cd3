from sqlalchemy import String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base


class SiteRange(Base):
    """In the test's standard unit."""

    __tablename__ = "reference_ranges"

    test: Mapped[str] = mapped_column(String(32), primary_key=True)
    low: Mapped[float | None]
    high: Mapped[float | None]
