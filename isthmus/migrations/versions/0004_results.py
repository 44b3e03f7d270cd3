"""Results, which the database itself refuses to change."""

import sqlalchemy as sa
from alembic import op

revision = "results"
down_revision = "jobs"


def upgrade() -> None:
    op.create_table(
        "results",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("input_sha256", sa.String(64), nullable=False),
        sa.Column("models", sa.JSON, nullable=False),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        refusal = "BEGIN SELECT RAISE(ABORT, 'Rows of results are immutable'); END"
    else:
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE EXCEPTION 'Rows of % are immutable', TG_TABLE_NAME; END $$"
        )
        refusal = "EXECUTE FUNCTION refuse_change()"
    op.execute(f"CREATE TRIGGER results_are_immutable BEFORE UPDATE ON results FOR EACH ROW {refusal}")
