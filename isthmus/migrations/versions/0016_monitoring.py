"""What monitoring notes of each result."""

import sqlalchemy as sa
from alembic import op

revision = "monitoring"
down_revision = "validation"


def _observed() -> list[sa.Column]:
    return [
        sa.Column("input_id", sa.Integer, sa.ForeignKey("inputs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("case_id", sa.String(32), nullable=False),
        sa.Column("day", sa.Date, nullable=False, index=True),
    ]


def upgrade() -> None:
    op.create_table(
        "observed_inputs",
        *_observed(),
        sa.Column("kind", sa.String(32)),
        sa.Column("unreadable", sa.Boolean, nullable=False),
    )
    op.create_table(
        "observed_answers",
        *_observed(),
        sa.Column("task", sa.String(64), primary_key=True),
        sa.Column("model", sa.String(64), nullable=False),
        sa.Column("scanner", sa.String(128)),
        sa.Column("refusal", sa.String),
        sa.Column("score", sa.Integer),
        sa.Column("zone", sa.Integer),
    )
