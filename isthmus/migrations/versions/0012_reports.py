"""Edited report texts, and signed reports and addenda, which the database itself refuses to change."""

import sqlalchemy as sa
from alembic import op

revision = "reports"
down_revision = "own_reads"


def _signature() -> list[sa.Column]:
    return [
        sa.Column("signer_id", sa.String(64), nullable=False),
        sa.Column("signer_name", sa.String, nullable=False),
        sa.Column("signed_at", sa.DateTime, nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "report_texts",
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("key", sa.String(32), primary_key=True),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("findings", sa.JSON, nullable=False),
        sa.Column("edited_by", sa.String, nullable=False),
    )
    op.create_table(
        "signed_reports",
        sa.Column("case_id", sa.String(32), sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("patient_for_clients", sa.JSON, nullable=False),
        *_signature(),
    )
    report = sa.ForeignKey("signed_reports.case_id", ondelete="CASCADE")
    op.create_table(
        "addenda",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String(32), report, nullable=False, index=True),
        sa.Column("text", sa.String, nullable=False),
        *_signature(),
    )
    for table in ("signed_reports", "addenda"):
        if op.get_bind().dialect.name == "sqlite":
            refusal = f"BEGIN SELECT RAISE(ABORT, 'Rows of {table} are immutable'); END"
        else:
            refusal = "EXECUTE FUNCTION refuse_change()"
        op.execute(f"CREATE TRIGGER {table}_are_immutable BEFORE UPDATE ON {table} FOR EACH ROW {refusal}")
