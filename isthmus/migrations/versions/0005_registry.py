"""Model versions and the site's prevalence."""

import sqlalchemy as sa
from alembic import op

revision = "registry"
down_revision = "results"


def upgrade() -> None:
    active = sa.text("active")
    op.create_table(
        "model_versions",
        sa.Column("version", sa.String(64), primary_key=True),
        sa.Column("task", sa.String(64), nullable=False),
        sa.Column("checksum", sa.String(64), nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Index(None, "task", unique=True, sqlite_where=active, postgresql_where=active),
    )
    op.create_table(
        "prevalences",
        sa.Column("task", sa.String(64), primary_key=True),
        sa.Column("value", sa.Double, nullable=False),
    )
