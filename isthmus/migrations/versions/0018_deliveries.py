"""Where reports go, and the outbox."""

import sqlalchemy as sa
from alembic import op

revision = "deliveries"
down_revision = "inbound"


def upgrade() -> None:
    op.create_table(
        "destinations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("target", sa.JSON, nullable=False),
        sa.Column("secret", sa.String),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("preliminary_since", sa.DateTime),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False),
        sa.Column("destination_id", sa.Integer, sa.ForeignKey("destinations.id", ondelete="CASCADE"), nullable=False),
        sa.Column("edition", sa.Integer, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("sent_at", sa.DateTime),
        sa.UniqueConstraint("case_id", "destination_id", "edition"),
        sqlite_autoincrement=True,
    )
    op.create_index(None, "deliveries", ["state", "destination_id", "due_at"])
