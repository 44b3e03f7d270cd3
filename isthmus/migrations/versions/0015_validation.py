"""The states and history of model versions, their validations and previews."""

import sqlalchemy as sa
from alembic import op

revision = "validation"
down_revision = "datasets"


def _version(*, primary_key: bool = False) -> sa.Column:
    reference = sa.ForeignKey("model_versions.version")
    return sa.Column("version", sa.String(64), reference, primary_key=primary_key, nullable=False)


def upgrade() -> None:
    op.add_column("model_versions", sa.Column("activated_at", sa.DateTime))
    op.add_column("model_versions", sa.Column("retired_at", sa.DateTime))
    op.add_column("model_versions", sa.Column("replaced", sa.String(64)))
    op.create_table(
        "model_events",
        sa.Column("id", sa.Integer, primary_key=True),
        _version(),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Index(None, "version"),
    )
    op.create_table(
        "previewed_inputs",
        _version(primary_key=True),
        sa.Column("input_id", sa.Integer, sa.ForeignKey("inputs.id", ondelete="CASCADE"), primary_key=True, index=True),
        sa.Column("against", sa.String(64)),
        sa.Column("before", sa.String, nullable=False),
        sa.Column("after", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "validations",
        sa.Column("id", sa.Integer, primary_key=True),
        _version(),
        sa.Column("dataset_id", sa.Integer, nullable=False),
        sa.Column("dataset_name", sa.String, nullable=False),
        sa.Column("local", sa.Boolean, nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("counts_as_evidence", sa.Boolean, nullable=False),
        sa.Column("cases", sa.Integer, nullable=False),
        sa.Column("auc", sa.JSON, nullable=False),
        sa.Column("cohort", sa.JSON, nullable=False),
        sa.Column("findings", sa.JSON, nullable=False),
        sa.Column("scores", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("version", "dataset_id"),
        sqlite_autoincrement=True,
    )
