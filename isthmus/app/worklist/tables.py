from datetime import datetime

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.cases.tables import Case
from isthmus.app.database import Base

TERM_LENGTH = 64


class SearchTerm(Base):
    """A word that finds a case. The key holds the case's time, so that a search sorts within the index."""

    __tablename__ = "search_terms"
    __table_args__ = (Index(None, "case_id", "term"),)

    # Only in the order of code points do all terms with one prefix lie side by side.
    term: Mapped[str] = mapped_column(
        String(TERM_LENGTH).with_variant(String(TERM_LENGTH, collation="C"), "postgresql"), primary_key=True
    )
    created_at: Mapped[datetime] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), primary_key=True)
