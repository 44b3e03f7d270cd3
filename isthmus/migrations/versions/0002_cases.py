"""Cases, with their inputs."""

import sqlalchemy as sa
from alembic import op

revision = "cases"
down_revision = "patients"


def upgrade() -> None:
    op.create_table(
        "cases",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("patient_id", sa.String(32), sa.ForeignKey("patients.id"), index=True),
        sa.Column("owner_id", sa.String(64), nullable=False),
        sa.Column("owner_name", sa.String, nullable=False),
        sa.Column("idempotency_key", sa.String(255)),
        sa.Column("upload_sha256", sa.String(64), nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("labs", sa.JSON),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("hold", sa.String(16)),
        sa.Column("split_from", sa.String(32), sa.ForeignKey("cases.id", ondelete="SET NULL"), index=True),
        sa.Column("identity", sa.JSON),
        sa.Column("exam_date", sa.Date, nullable=False),
        sa.Column("exam_date_assumed", sa.Boolean, nullable=False),
        sa.Column("age_years", sa.Double),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("owner_id", "idempotency_key"),
        sa.Index(None, "created_at", "id"),
        sa.Index(None, "owner_id", "created_at", "id"),
        sa.Index(None, "state", "created_at", "id"),
        sa.Index(None, "exam_date", "created_at"),
        sa.Index(None, "hold", "created_at", "id"),
    )
    op.create_table(
        "inputs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("kind", sa.String(32)),
        sa.Column("problem", sa.String),
        sa.Column("files", sa.JSON, nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("identity", sa.JSON),
        sa.UniqueConstraint("case_id", "position"),
        sqlite_autoincrement=True,
    )
