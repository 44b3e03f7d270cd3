revision = "inbound"
down_revision = "monitoring"


def upgrade() -> None:
    pass
