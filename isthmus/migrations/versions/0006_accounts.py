"""Users, tokens, and the secrets that browsers hold."""

import sqlalchemy as sa
from alembic import op

revision = "accounts"
down_revision = "registry"


def _account() -> list[sa.Column]:
    return [
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.String(80), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    ]


def _secret(*, always_of_user: bool = True) -> list[sa.Column]:
    return [
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("expires_at", sa.DateTime, nullable=False),
        sa.Column("user_id", sa.String(32), sa.ForeignKey("users.id"), nullable=not always_of_user),
    ]


def upgrade() -> None:
    op.create_table(
        "users",
        *_account(),
        sa.Column("name_key", sa.String(64), nullable=False, unique=True),
        sa.Column("password_hash", sa.String(256)),
        sa.Column("disabled", sa.Boolean, nullable=False),
    )
    op.create_table(
        "tokens",
        *_account(),
        sa.Column("digest", sa.String(64), nullable=False, unique=True),
        sa.Column("last_used_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table("browser_sessions", *_secret(), sa.Column("last_active_at", sa.DateTime, nullable=False))
    op.create_table("known_browsers", *_secret())
    op.create_table("password_links", *_secret(always_of_user=False))
    op.create_table(
        "password_attempts",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("counter", sa.String(64), nullable=False, index=True),
        sa.Column("made_at", sa.DateTime, nullable=False),
    )
