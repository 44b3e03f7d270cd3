"""Stored data sets, their rows and their exports."""

import sqlalchemy as sa
from alembic import op

revision = "datasets"
down_revision = "chores"


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(64), nullable=False, unique=True),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("error", sa.String),
        sa.Column("kind", sa.String(32)),
        sa.Column("built_for", sa.String(64)),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("separator", sa.String(1), nullable=False),
        sa.Column("erased_rows", sa.Integer, nullable=False),
        sa.Column("erased_meanwhile", sa.JSON, nullable=False),
        sa.Column("untidy", sa.Boolean, nullable=False),
        sa.Column("created_by", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "dataset_rows",
        sa.Column("dataset_id", sa.Integer, sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("line", sa.Integer, primary_key=True),
        sa.Column("name", sa.String),
        sa.Column("label", sa.String),
        sa.Column("verdict", sa.String(16), nullable=False),
        sa.Column("note", sa.String),
        sa.Column("moved", sa.Boolean, nullable=False),
        sa.Column("split", sa.String(8)),
        sa.Column("scanner", sa.String),
        sa.Column("fingerprint", sa.String(16)),
        sa.Column("patient_key", sa.String(64), index=True),
        sa.Column("header_key", sa.String(64), index=True),
        sa.Column("case_id", sa.String(32), index=True),
        sa.Column("cells", sa.JSON),
        sa.Index(None, "fingerprint", "dataset_id"),
    )
    op.create_table(
        "dataset_exports",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "dataset_id", sa.Integer, sa.ForeignKey("datasets.id", ondelete="CASCADE"), nullable=False, unique=True
        ),
        sa.Column("left_out", sa.JSON, nullable=False),
        sa.Column("reviewed_by", sa.String),
        sa.Column("reviewed_at", sa.DateTime),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
