revision = "single_sign_on"
down_revision = "deliveries"


def upgrade() -> None:
    pass
