revision = "deliveries"
down_revision = "inbound"


def upgrade() -> None:
    pass
