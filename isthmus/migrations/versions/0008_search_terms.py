"""The words that find a case, and how it was filed before."""

import sqlalchemy as sa
from alembic import op

revision = "search_terms"
down_revision = "reference_ranges"


def upgrade() -> None:
    op.create_table(
        "search_terms",
        sa.Column("term", sa.String(64).with_variant(sa.String(64, collation="C"), "postgresql"), primary_key=True),
        sa.Column("created_at", sa.DateTime, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Index(None, "case_id", "term"),
    )
    op.create_table(
        "refilings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("before", sa.JSON, nullable=False),
        sa.Column("after_signing", sa.Boolean, nullable=False),
        sa.Column("changed_by", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
