"""Jobs and the workers that take them."""

import sqlalchemy as sa
from alembic import op

revision = "jobs"
down_revision = "cases"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False),
        sa.Column("input_id", sa.Integer, sa.ForeignKey("inputs.id", ondelete="CASCADE")),
        sa.Column("pictures_for", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE")),
        sa.Column("lane", sa.String(16), nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("strikes", sa.Integer, nullable=False),
        sa.Column("excused", sa.Boolean, nullable=False),
        sa.Column("worker", sa.String),
        sa.Column("lease_until", sa.DateTime),
        sa.Column("error", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Index(None, "case_id"),
        sa.Index(None, "input_id"),
        sa.Index(None, "pictures_for"),
        sa.Index(None, "state", "lane", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("lane", sa.String(16), nullable=False),
        sa.Column("lease_until", sa.DateTime, nullable=False),
    )
