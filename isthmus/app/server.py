"""Runs the application under uvicorn."""

import socket
import ssl

import uvicorn
from fastapi import FastAPI

from isthmus.app.defences.addresses import is_loopback
from isthmus.app.problems import SetupError
from isthmus.app.settings import Settings

SECONDS_TO_FINISH_REQUESTS = 5
UNPROTECTED = (
    "Beyond loopback, passwords and patient data need TLS. Set ISTHMUS_TLS_CERTIFICATE and ISTHMUS_TLS_KEY, "
    "or give the address of a proxy with TLS in ISTHMUS_TRUSTED_PROXIES."
)


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    if settings.tls_certificate:
        _check_certificate(settings)
    elif not (is_loopback(host) or settings.trusted_proxies):
        raise SetupError(UNPROTECTED)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Cannot listen: {error.strerror}. Choose another --port or --host.") from None


def _check_certificate(settings: Settings) -> None:
    """uvicorn would only fail later, and with a traceback."""
    try:
        # The empty password keeps OpenSSL from asking for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(str(settings.tls_certificate), settings.tls_key, "")
    except OSError as error:
        raise SetupError(
            f"Cannot use ISTHMUS_TLS_CERTIFICATE and ISTHMUS_TLS_KEY: {error.strerror}. "
            "Give a PEM certificate and its own private key, with no password."
        ) from None


def url_of(listener: socket.socket, settings: Settings) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"{'https' if settings.tls_certificate else 'http'}://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self._waiters = app.state.service.waiters
        settings: Settings = app.state.service.settings
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,  # It holds paths and queries; `logs.RequestLog` stands in for it.
                server_header=False,
                proxy_headers=False,  # It would believe any local process. `NetworkChecks` reads them.
                ssl_certfile=settings.tls_certificate,
                ssl_keyfile=settings.tls_key,
                lifespan="on",
                ws="none",
                timeout_graceful_shutdown=SECONDS_TO_FINISH_REQUESTS,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiters.close()
        await super().shutdown(sockets)
