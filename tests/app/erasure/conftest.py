import pytest


@pytest.fixture
def admin(desk, bearer):
    desk.headers.update(bearer("admin"))
    return desk
