"""The audit trail, to which the database itself only lets rows be added; erasures; the retention period."""

import sqlalchemy as sa
from alembic import op

revision = "audit"
down_revision = "single_sign_on"


def upgrade() -> None:
    op.create_table(
        "audit_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("at", sa.DateTime, nullable=False, index=True),
        sa.Column("actor_id", sa.String(64), nullable=False),
        sa.Column("action", sa.String(16), nullable=False),
        sa.Column("what", sa.String, nullable=False),
        sa.Column("route", sa.String),
        sa.Column("case_id", sa.String(32)),
        sa.Column("patient_id", sa.String(32)),
        sa.Column("ids", sa.JSON),
        *(sa.Index(None, column, "id") for column in ("actor_id", "action", "case_id", "patient_id")),
        sqlite_autoincrement=True,
    )
    _make_append_only()
    op.create_table(
        "erasures",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("actor_id", sa.String(64), nullable=False),
        sa.Column("patient_id", sa.String(32)),
        sa.Column("case_ids", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("removed_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "retention_period",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("days", sa.Integer, nullable=False),
        sa.Column("next_run_at", sa.DateTime, nullable=False),
    )


def _make_append_only() -> None:
    if op.get_bind().dialect.name != "sqlite":
        op.execute(
            "CREATE TRIGGER audit_events_are_immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events "
            "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
        )
        return
    # INSERT OR REPLACE would delete a row without firing the trigger on DELETE.
    replacing = "WHEN EXISTS (SELECT 1 FROM audit_events WHERE id = NEW.id)"
    for statement, condition in (("update", ""), ("delete", ""), ("insert", replacing)):
        op.execute(
            f"CREATE TRIGGER audit_events_check_{statement} BEFORE {statement} ON audit_events {condition} "
            "BEGIN SELECT RAISE(ABORT, 'Rows of audit_events are immutable'); END"
        )
