"""An admin's background work."""

import sqlalchemy as sa
from alembic import op

revision = "chores"
down_revision = "reports"


def upgrade() -> None:
    op.create_index("ix_jobs_finished_at", "jobs", ["finished_at"])
    op.create_table(
        "chores",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("link", sa.String),
        sa.Column("arguments", sa.JSON, nullable=False),
        sa.Column("started_by", sa.String),
        sa.Column("lane", sa.String(16), nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("cancelling", sa.Boolean, nullable=False),
        sa.Column("stage", sa.String),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("curves", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.String),
        sa.Column("error_status", sa.Integer),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("strikes", sa.Integer, nullable=False),
        sa.Column("excused", sa.Boolean, nullable=False),
        sa.Column("worker", sa.String),
        sa.Column("lease_until", sa.DateTime),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Index(None, "subject"),
        sa.Index(None, "state", "lane", "id"),
        sqlite_autoincrement=True,
    )
