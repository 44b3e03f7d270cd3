"""The application with settings of a test's choice, and uvicorn in a thread, which starts faster than a process."""

import subprocess
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

from isthmus.app import server
from isthmus.app.accounts.tokens import create_token
from isthmus.app.factory import create_app
from isthmus.app.installation import open_site
from isthmus.app.settings import Settings
from tests.support.servers import eventually
from tests.support.workers import RecordingDispatcher


class IdleDispatcher(RecordingDispatcher):
    def start(self, on_job_end):
        pass

    def stop(self):
        pass


@contextmanager
def shared_site(tmp_path_factory, database_url=None):
    """For a fixture that serves a whole module."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), database_url=database_url, broker_url=None)
    with closing((site := open_site(settings)).database):
        yield site


def idle_app(site, **settings):
    """It runs no jobs."""
    return create_app(replace(site, settings=Settings(data_dir=site.storage.root, **settings)), IdleDispatcher())


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


def new_token(site, role):
    with site.database.write() as session:
        return create_token(session, name=role, role=role)


@contextmanager
def serving(app, listener=None):
    """Yields the URL."""
    settings = app.state.service.settings
    with listener or server.listen("127.0.0.1", 0, settings) as listener:
        running = server.Server(app)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: running.started or not thread.is_alive(), "the server")
            yield server.url_of(listener, settings)
        finally:
            running.should_exit = True
            thread.join()
