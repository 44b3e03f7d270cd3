import pytest

from tests.support.datasets import DATASETS
from tests.support.workers import run_chores


@pytest.fixture
def admin(desk, bearer):
    """An admin's client of an application that runs no jobs."""
    desk.headers.update(bearer("admin"))
    return desk


@pytest.fixture
def checked(admin, site):
    """Runs the check that a reply has queued, and gives the data set."""

    def run(reply):
        assert reply.status_code == 202, reply.text
        run_chores(site)
        return admin.get(f"{DATASETS}/{reply.json()['id']}").json()

    return run


@pytest.fixture
def imported(admin, checked):
    def send(files, name="frames", **plan):
        parts = [("files", each) for each in files.items()]
        return checked(admin.post(DATASETS, params={"name": name, **plan}, files=parts))

    return send
