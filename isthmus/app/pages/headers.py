"""What every reply tells the browser."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from isthmus.app.defences.addresses import host_of, is_loopback
from isthmus.app.defences.network import is_public_https
from isthmus.app.site import DEMO_NOTICE

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {images}; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY.format(images="'self'"),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer a browser would blank the Origin header, which the guard needs.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Patient data stays off a shared workstation's disk.
    "Cache-Control": "no-store",
}
DEMO_HEADER = "Isthmus-Demo"


def _headers_for(request: Request) -> dict[str, str]:
    headers, path, service = dict(HEADERS), request.scope["path"], request.app.state.service
    if path.startswith("/static/"):
        headers["Cache-Control"] = "no-cache"
    if path == "/docs":  # Swagger UI draws its icons from data: URLs.
        headers["Content-Security-Policy"] = _POLICY.format(images="'self' data:")
    # On localhost it would bind every other server on the machine.
    if is_public_https(request) and not is_loopback(host_of(service.settings.public_url)):
        headers["Strict-Transport-Security"] = "max-age=31536000"
    if service.is_demo:
        headers[DEMO_HEADER] = DEMO_NOTICE
    return headers


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _headers_for(Request(scope)).items():
                    headers.setdefault(name, value)
            await send(message)

        await self.app(scope, receive, send_with_headers)
