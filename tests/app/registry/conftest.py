import pytest


@pytest.fixture
def admin(client, bearer):
    client.headers.update(bearer("admin"))
    return client
