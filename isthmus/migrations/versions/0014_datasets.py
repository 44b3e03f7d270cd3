revision = "datasets"
down_revision = "chores"


def upgrade() -> None:
    pass
