"""Links between the nodules of a patient's exams, and the scans that are due."""

import sqlalchemy as sa
from alembic import op

revision = "follow_up"
down_revision = "exams"


def upgrade() -> None:
    op.create_table(
        "nodule_links",
        sa.Column("nodule_id", sa.Integer, sa.ForeignKey("nodules.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("track", sa.String(32), nullable=False),
        sa.UniqueConstraint("track", "case_id"),
    )
    op.create_table(
        "follow_ups",
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("due_on", sa.Date, nullable=False),
        sa.Column("reasons", sa.JSON, nullable=False),
        sa.Column("closed_at", sa.DateTime),
        sa.Column("closed_by", sa.String),
        sa.Column("closed_because", sa.String),
        sa.Index(None, "closed_at", "due_on", "case_id"),
    )
