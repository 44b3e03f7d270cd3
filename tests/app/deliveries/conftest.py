import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fastapi.testclient import TestClient


class Receiver(ThreadingHTTPServer):
    """A webhook's other end. It notes each call, and answers with `status` once `ready` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.calls, self.status = f"http://127.0.0.1:{self.server_port}/hook", [], 204
        self.ready = threading.Event()
        self.ready.set()

    @property
    def events(self):
        return [json.loads(body) for _, _, body in self.calls]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.ready.wait(60)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receivers():
    started = []

    def start(tls=None):
        started.append(receiver := Receiver())
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
            receiver.url = receiver.url.replace("http", "https")
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        return receiver

    yield start
    for each in started:
        each.ready.set()
        each.shutdown()
        each.server_close()


@pytest.fixture
def receiver(receivers):
    return receivers()


@pytest.fixture
def admin(desk, bearer):
    return TestClient(desk.app, headers=bearer("admin"))
