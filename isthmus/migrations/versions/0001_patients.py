"""Patients."""

import sqlalchemy as sa
from alembic import op

revision = "patients"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "patients",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("identifier", sa.String, nullable=False),
        sa.Column("issuer", sa.String),
        sa.Column("identifier_key", sa.String, nullable=False),
        sa.Column("issuer_key", sa.String, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("birth_date", sa.Date),
        sa.Column("sex", sa.String(16)),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("identifier_key", "issuer_key"),
    )
