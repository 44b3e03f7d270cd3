revision = "audit"
down_revision = "single_sign_on"


def upgrade() -> None:
    pass
