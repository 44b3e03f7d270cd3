"""Physicians' own reads, and the setting that puts them first."""

import sqlalchemy as sa
from alembic import op

revision = "own_reads"
down_revision = "follow_up"


def upgrade() -> None:
    op.create_table(
        "own_reads",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False),
        sa.Column("reader_id", sa.String(64), nullable=False),
        sa.Column("reader_name", sa.String, nullable=False),
        sa.Column("suspicion", sa.String(16), nullable=False),
        sa.Column("blind", sa.Boolean, nullable=False),
        sa.Column("model_suspicion", sa.String(16)),
        sa.Column("model", sa.String(64)),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Index(None, "case_id", "reader_id"),
    )
    op.create_table(
        "own_read_first",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("since", sa.DateTime, nullable=False),
    )
