revision = "chores"
down_revision = "reports"


def upgrade() -> None:
    pass
