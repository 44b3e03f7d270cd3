import gc
import itertools
import os
import shutil

import pytest

# Tests run in parallel, and torch's threads would spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With every library loaded, each collection is slow.
gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """The long files come first, so that no core is idle while the last one runs."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/models/training", "tests/cli", "tests/e2e")))


@pytest.fixture(autouse=True)
def no_installation(monkeypatch, tmp_path):
    """Commands would otherwise use the one that `make run` keeps in the checkout."""
    monkeypatch.setenv("ISTHMUS_DATA_DIR", str(tmp_path / "no-installation"))


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import running_postgres

    with running_postgres() as server:
        yield server


@pytest.fixture
def database_url(request):
    """SQLite, unless the test is marked with `tests.support.databases.on_both_databases`."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return None
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session", autouse=True)
def shipped_networks_load_once():
    """That takes longer than most tests. Each bundle's files are still verified."""
    from isthmus.models import runtime
    from isthmus.models.bundle import shipped_bundles

    shipped, load, loaded = {bundle.checksum for bundle in shipped_bundles()}, runtime.OnnxNetwork, {}

    def network(graph, weights, threads):
        key = graph.parent.name, graph.name  # An installation names a bundle's folder by its checksum.
        if graph.parent.name not in shipped:
            return load(graph, weights, 1)
        if key not in loaded:
            loaded[key] = load(graph, weights, 1)
        return loaded[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "OnnxNetwork", network)
        yield


@pytest.fixture(scope="session", autouse=True)
def cheap_password_hashes():
    """A real one takes a quarter of a second. Servers in processes of their own still make those."""
    from argon2 import PasswordHasher, profiles

    from isthmus.app.accounts import hashing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashing, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        yield


@pytest.fixture(scope="session")
def new_installation(tmp_path_factory):
    """Copying one is much quicker than running the migrations."""
    from isthmus.app.installation import open_site
    from isthmus.app.settings import Settings

    folder = tmp_path_factory.mktemp("installation") / "data"
    open_site(Settings(data_dir=folder, database_url=None, broker_url=None)).database.close()
    return folder


@pytest.fixture
def site(tmp_path, database_url, new_installation):
    from isthmus.app.installation import open_site
    from isthmus.app.settings import Settings

    if not (database_url or (tmp_path / "data").exists()):
        shutil.copytree(new_installation, tmp_path / "data")
    site = open_site(Settings(data_dir=tmp_path / "data", database_url=database_url, broker_url=None))
    yield site
    site.database.close()


@pytest.fixture
def idle_service(site):
    """A service whose jobs stay queued."""
    from isthmus.app.service import Service
    from tests.support.workers import RecordingDispatcher

    return Service(site.settings, site.database, site.storage, RecordingDispatcher())


@pytest.fixture
def app(site):
    """The real application. While `client` is open, a worker thread runs its jobs with the shipped model."""
    from isthmus.app.factory import create_app
    from tests.support.workers import ThreadDispatcher

    return create_app(site, ThreadDispatcher(site))


@pytest.fixture
def service(app):
    return app.state.service


@pytest.fixture
def client(app):
    """Has no credentials."""
    from fastapi.testclient import TestClient

    with TestClient(app) as client:
        yield client


@pytest.fixture
def bearer(site):
    """Gives the headers of a new token."""
    from isthmus.app.accounts.tokens import create_token

    numbers = itertools.count()

    def headers(role="client"):
        with site.database.write() as session:
            return {"Authorization": f"Bearer {create_token(session, name=f'{role}-{next(numbers)}', role=role)}"}

    return headers


@pytest.fixture
def api(client, bearer):
    """`client` with a token of the client role."""
    client.headers.update(bearer())
    return client


@pytest.fixture
def desk(idle_service, bearer):
    """A physician's client of an application that runs no jobs."""
    from fastapi.testclient import TestClient

    from isthmus.app.factory import create_app

    return TestClient(create_app(idle_service, idle_service.dispatcher), headers=bearer("physician"))
