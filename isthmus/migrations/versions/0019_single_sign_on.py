"""Users whom an OpenID Connect provider vouches for."""

import sqlalchemy as sa
from alembic import op

revision = "single_sign_on"
down_revision = "deliveries"


def upgrade() -> None:
    op.add_column("users", sa.Column("issuer", sa.String))
    op.add_column("users", sa.Column("subject", sa.String(255)))
