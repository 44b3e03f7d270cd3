from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.cases.tables import Case
from isthmus.app.database import Base, now


class Sender(Base):
    """A DICOM node that may open an association."""

    __tablename__ = "senders"
    __table_args__ = (UniqueConstraint("title", "address"),)

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    title: Mapped[str] = mapped_column(String(16))
    address: Mapped[str] = mapped_column(String(64))  # One IP address, or a network.
    created_at: Mapped[datetime] = mapped_column(default=now)
    last_seen_at: Mapped[datetime | None]


class Rejection(Base):
    """A node that was turned away lately."""

    __tablename__ = "rejections"

    title: Mapped[str] = mapped_column(String(16), primary_key=True)
    address: Mapped[str] = mapped_column(String(64), primary_key=True)
    called_title: Mapped[str] = mapped_column(String(16))
    attempts: Mapped[int]
    last_at: Mapped[datetime]


class Study(Base):
    """One patient's instances with one Study Instance UID. Its case gets the same id, and so the same folder."""

    __tablename__ = "studies"
    __table_args__ = (UniqueConstraint("uid", "scope", "number"), Index(None, "scope", "last_at"))

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    uid: Mapped[str] = mapped_column(String(64))
    scope: Mapped[str] = mapped_column(String(64))  # Who may add to it; see `origins`.
    number: Mapped[int]  # From 0. It passes 0 only where files of several patients state one UID.
    identity: Mapped[dict[str, Any] | None]
    case_id: Mapped[str | None] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), index=True)
    # Of the latest instance.
    sender_id: Mapped[str] = mapped_column(String(64))
    sender_name: Mapped[str]
    last_at: Mapped[datetime] = mapped_column(index=True)
    due_at: Mapped[datetime | None] = mapped_column(index=True)  # Null while no instance waits.
    instances: Mapped[int]


class Instance(Base):
    __tablename__ = "instances"
    __table_args__ = (Index(None, "study_id", "uid"),)

    stored: Mapped[str] = mapped_column(String(64), primary_key=True)  # Its name in the study's folder.
    study_id: Mapped[str] = mapped_column(ForeignKey(Study.id, ondelete="CASCADE"))
    uid: Mapped[str] = mapped_column(String(64))
    syntax: Mapped[str] = mapped_column(String(64))
    pixels_sha256: Mapped[str] = mapped_column(String(64))
    kind: Mapped[str] = mapped_column(String(32))
    series_number: Mapped[int]  # 0 if it states none.
    number: Mapped[int]  # Its Instance Number, or else its place in the order of arrival.
    waiting: Mapped[bool] = mapped_column(default=True)


class LabResult(Base):
    """Which Observation a case last took a test from, so that a repeated or older one changes nothing."""

    __tablename__ = "lab_results"

    case_id: Mapped[str] = mapped_column(ForeignKey(Case.id, ondelete="CASCADE"), primary_key=True)
    test: Mapped[str] = mapped_column(String(32), primary_key=True)
    observation: Mapped[dict[str, Any]]  # An `observations.Result`.
