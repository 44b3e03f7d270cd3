"""Real processes on free ports: `isthmus serve`, its Celery workers, PostgreSQL and Redis."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
from typer.testing import CliRunner

from isthmus.cli.main import app as commands
from tests.needs import need

ISTHMUS = Path(sys.executable).with_name("isthmus")


def eventually(probe, what, seconds=90):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


class Process:
    """Can be stopped and started again. Its output is appended to one file."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(word) for word in command], log, options

    def is_ready(self):
        return True

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )

        def ready():
            assert self.process.poll() is None, self.output()
            return self.is_ready()

        try:
            eventually(ready, self.command[0])
        except BaseException as error:
            self.kill()
            error.add_note(self.output())
            raise
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(15)
        self.kill()

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def output(self):
        return self.log.read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Server(Process):
    """`isthmus serve` with its data under `folder`. Keywords are environment variables."""

    def __init__(self, folder, *, isthmus=ISTHMUS, **variables):
        self.isthmus, self.folder, self.data_dir = isthmus, folder, folder / "data"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ISTHMUS_")}
        # One job at a time, so that they end in a known order. An empty variable restores the default.
        self.env = {**inherited, "ISTHMUS_DATA_DIR": str(self.data_dir), "ISTHMUS_WORKER_JOBS": "1", **variables}
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        super().__init__([isthmus, "serve", "--port", port], folder / "server.log", env=self.env, cwd=folder)

    def health(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", verify=False, trust_env=False, timeout=30)

    def is_ready(self):
        return (reply := self.health()) and reply.status_code == 200

    def run(self, *arguments):
        return subprocess.run([self.isthmus, *arguments], env=self.env, capture_output=True, text=True, timeout=90)

    def token(self, role="client"):
        arguments = ["token", "create", "--name", f"{role}-{uuid.uuid4().hex[:8]}", "--role", role]
        if self.isthmus == ISTHMUS:  # In this process, since starting another takes seconds.
            done = CliRunner().invoke(commands, arguments, env=self.env, catch_exceptions=False)
        else:
            done = self.run(*arguments)
        assert done.stdout.strip(), done.stderr
        return done.stdout.strip()

    def client(self, role="client"):
        headers = {"Authorization": f"Bearer {self.token(role)}"}
        # Without keep-alive, the client outlives a restart of the server.
        limits = httpx.Limits(max_keepalive_connections=0)
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, limits=limits, trust_env=False)

    def local_worker_pid(self, lane="quick"):
        return int(re.findall(rf"The {lane} worker is process (\d+)", self.output())[-1])

    def celery_worker(self, lane="quick", processes=1):
        command = [self.isthmus, "worker", "--lane", lane, "--processes", processes]
        return Process(command, self.folder / f"worker-{lane}.log", env=self.env, cwd=self.folder)


class ServerWithoutWorker(Server):
    def is_ready(self):
        return self.health()


class Redis(Process):
    def __init__(self, folder):
        need(shutil.which("redis-server"), "Redis (Debian's redis-server)")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Postgres(Process):
    stop_signal = signal.SIGINT  # Does not wait for clients to leave.

    def __init__(self, programs, folder, **options):
        port = free_port()
        self.url = f"postgresql://isthmus@127.0.0.1:{port}"
        command = [programs / "postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        super().__init__(command, folder / "postgres.log", **options)

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(f"{self.url}/postgres"):
            return True

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


@contextmanager
def running_postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    need(initdb, "PostgreSQL (Debian's postgresql)")
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    with tempfile.TemporaryDirectory(prefix="isthmus-postgres-") as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        arguments = [
            "-D",
            "data",
            "-U",
            "isthmus",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run([initdb, *arguments], check=True, capture_output=True, **options)
        with Postgres(Path(initdb).resolve().parent, Path(folder), **options) as postgres:
            yield postgres
