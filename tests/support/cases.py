"""Ways to make and watch cases."""

import socket
from contextlib import closing
from functools import cache
from pathlib import Path

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.creation import create_case
from isthmus.app.cases.uploads import Upload
from isthmus.models.simulation.ultrasound import sample_picture
from tests.support.servers import eventually

CASES = "/api/v1/cases"
FAULTS = str(Path(__file__).with_name("faults"))
PHYSICIAN = Caller(id="physician", name="Physician", role="physician")

picture = cache(sample_picture)


def post_case(client, *names, wait=0, headers=None):
    """Sends the simulated frame under each name, and returns the case."""
    files = [("files", (name, picture())) for name in names or ["frame.png"]]
    reply = client.post(CASES, params={"wait": wait}, files=files, headers=headers)
    assert reply.status_code == 201, reply.text
    return reply.json()


def finished(client, case, headers=None):
    case = client.get(f"{CASES}/{case['id']}", params={"wait": 90}, headers=headers).json()
    assert case["status"] in ("done", "failed"), case
    return case


def store_case(service, *names, key=None):
    """The same with no HTTP. Returns the case's id."""
    with closing(Upload(service)) as upload:
        for name in names or ["frame.png"]:
            upload.begin_file(name)
            upload.write(picture())
        return create_case(service, PHYSICIAN, upload, idempotency_key=key)


def begin_upload(server, authorization):
    """Sends the start of a body that never ends."""
    connection = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=30)
    connection.sendall(
        f"POST {CASES} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {authorization}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 100000000\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'.encode()
    )
    return connection


def holder(server, attempt=1):
    """The id of the process that took up a `hold` file for the nth time."""
    held = server.folder / "held"
    eventually(lambda: held.exists() and len(held.read_text().split()) >= attempt, f"attempt {attempt}")
    return int(held.read_text().split()[attempt - 1])


def release(server):
    (server.folder / "released").touch()


def stored_files(data_dir):
    return sorted(path for name in ("cases", "incoming") for path in (data_dir / name).rglob("*") if path.is_file())
