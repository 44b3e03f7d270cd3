"""Listed senders, received studies and their instances, and the Observations that lab values came from."""

import sqlalchemy as sa
from alembic import op

revision = "inbound"
down_revision = "monitoring"


def upgrade() -> None:
    op.add_column("inputs", sa.Column("after_signing", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "senders",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("title", sa.String(16), nullable=False),
        sa.Column("address", sa.String(64), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("last_seen_at", sa.DateTime),
        sa.UniqueConstraint("title", "address"),
    )
    op.create_table(
        "rejections",
        sa.Column("title", sa.String(16), primary_key=True),
        sa.Column("address", sa.String(64), primary_key=True),
        sa.Column("called_title", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("last_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "studies",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("uid", sa.String(64), nullable=False),
        sa.Column("scope", sa.String(64), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("identity", sa.JSON),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), index=True),
        sa.Column("sender_id", sa.String(64), nullable=False),
        sa.Column("sender_name", sa.String, nullable=False),
        sa.Column("last_at", sa.DateTime, nullable=False, index=True),
        sa.Column("due_at", sa.DateTime, index=True),
        sa.Column("instances", sa.Integer, nullable=False),
        sa.UniqueConstraint("uid", "scope", "number"),
        sa.Index(None, "scope", "last_at"),
    )
    op.create_table(
        "instances",
        sa.Column("stored", sa.String(64), primary_key=True),
        sa.Column("study_id", sa.String(32), sa.ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
        sa.Column("uid", sa.String(64), nullable=False),
        sa.Column("syntax", sa.String(64), nullable=False),
        sa.Column("pixels_sha256", sa.String(64), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("series_number", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("waiting", sa.Boolean, nullable=False),
        sa.Index(None, "study_id", "uid"),
    )
    op.create_table(
        "lab_results",
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("test", sa.String(32), primary_key=True),
        sa.Column("observation", sa.JSON, nullable=False),
    )
