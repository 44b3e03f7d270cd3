"""The physician's reading: nodules, their views and outcomes, and a case's revision."""

import sqlalchemy as sa
from alembic import op

revision = "exams"
down_revision = "search_terms"


def upgrade() -> None:
    op.add_column("cases", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))
    op.add_column("cases", sa.Column("edited_by", sa.String))
    op.add_column("cases", sa.Column("grouped", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("cases", sa.Column("neck", sa.JSON))
    op.create_table(
        "nodules",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("side", sa.String(16)),
        sa.Column("level", sa.String(16)),
        sa.Column("length_mm", sa.Double),
        sa.Column("width_mm", sa.Double),
        sa.Column("depth_mm", sa.Double),
        sa.Column("confirmed_mm", sa.Double),
        sa.Column("descriptors", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("case_id", "number"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "nodule_views",
        sa.Column("id", sa.Integer, primary_key=True),
        _nodule_id(),
        sa.Column("input_id", sa.Integer, sa.ForeignKey("inputs.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("plane", sa.String(16)),
        sa.Column("marks", sa.JSON, nullable=False),
    )
    op.create_table(
        "outcomes",
        sa.Column("id", sa.Integer, primary_key=True),
        _nodule_id(),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("result", sa.String(32), nullable=False),
        sa.Column("taken_on", sa.Date),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("entered_by", sa.String, nullable=False),
        sa.Column("entered_at", sa.DateTime, nullable=False),
        sa.Column("withdrawn_by", sa.String),
        sa.Column("withdrawn_at", sa.DateTime),
        sqlite_autoincrement=True,
    )


def _nodule_id() -> sa.Column:
    nodule = sa.ForeignKey("nodules.id", ondelete="CASCADE")
    return sa.Column("nodule_id", sa.Integer, nodule, nullable=False, index=True)
