"""What every reply tells the browser."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from isthmus.app.site import DEMO_NOTICE

HEADERS = {
    # The REST docs draw their icons from data: URLs.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer a browser would blank the Origin header, which the guard needs.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}

DEMO_HEADER = "Isthmus-Demo"


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Patient data stays off a shared workstation's disk. Our own files are revalidated.
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                headers = MutableHeaders(scope=message)
                for name, value in {**HEADERS, "Cache-Control": caching}.items():
                    headers.setdefault(name, value)
                if scope["app"].state.service.is_demo:
                    headers[DEMO_HEADER] = DEMO_NOTICE
            await send(message)

        await self.app(scope, receive, send_with_headers)
