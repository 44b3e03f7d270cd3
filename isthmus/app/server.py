"""Runs the application under uvicorn."""

import socket

import uvicorn
from fastapi import FastAPI

from isthmus.app.problems import SetupError

SECONDS_TO_FINISH_REQUESTS = 5


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Cannot listen: {error.strerror}. Choose another --port or --host.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self._waiters = app.state.service.waiters
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,  # It holds paths and queries; `logs.RequestLog` stands in for it.
                server_header=False,
                lifespan="on",
                ws="none",
                timeout_graceful_shutdown=SECONDS_TO_FINISH_REQUESTS,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiters.close()
        await super().shutdown(sockets)
