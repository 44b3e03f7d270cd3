from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.cases.tables import Case
from isthmus.app.database import Base, now


class EditedText(Base):
    """A physician's words in place of one section's draft."""

    __tablename__ = "report_texts"

    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(String(32), primary_key=True)
    title: Mapped[str]
    text: Mapped[str]
    findings: Mapped[list[str]] = mapped_column(JSON)  # As they were drafted when the text was written.
    edited_by: Mapped[str]


class SignedReport(Base):
    """Never changed: the database refuses an update."""

    __tablename__ = "signed_reports"

    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), primary_key=True)
    content: Mapped[dict[str, Any]]  # A `views.Content`.
    patient_for_clients: Mapped[dict[str, Any]]
    signer_id: Mapped[str] = mapped_column(String(64))
    signer_name: Mapped[str]
    signed_at: Mapped[datetime] = mapped_column(default=now)


class StoredAddendum(Base):
    """Never changed either."""

    __tablename__ = "addenda"

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(ForeignKey(SignedReport.case_id, ondelete="CASCADE"), index=True)
    text: Mapped[str]
    signer_id: Mapped[str] = mapped_column(String(64))
    signer_name: Mapped[str]
    signed_at: Mapped[datetime] = mapped_column(default=now)
