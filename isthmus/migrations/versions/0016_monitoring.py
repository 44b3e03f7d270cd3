revision = "monitoring"
down_revision = "validation"


def upgrade() -> None:
    pass
