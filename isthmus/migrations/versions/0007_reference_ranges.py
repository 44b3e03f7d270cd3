"""The site's reference ranges for lab values."""

import sqlalchemy as sa
from alembic import op

revision = "reference_ranges"
down_revision = "accounts"


def upgrade() -> None:
    op.create_table(
        "reference_ranges",
        sa.Column("test", sa.String(32), primary_key=True),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
    )
