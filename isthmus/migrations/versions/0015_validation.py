revision = "validation"
down_revision = "datasets"


def upgrade() -> None:
    pass
