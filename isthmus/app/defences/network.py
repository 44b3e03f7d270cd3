"""Refuses a request that went around the declared proxy, or that asks for a host which is not this server."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from isthmus.app.defences.addresses import host_of, is_loopback, is_within
from isthmus.app.problems import Problem
from isthmus.app.settings import Settings

NOT_THE_PROXY = "Isthmus takes requests only through its proxy. The proxy's address belongs in ISTHMUS_TRUSTED_PROXIES."
UNKNOWN_HOST = "Isthmus is not served under this host name. Name it in ISTHMUS_PUBLIC_URL or ISTHMUS_ALLOWED_HOSTS."


class NetworkChecks:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app: ASGIApp = ProxyHeadersMiddleware(app, [str(each) for each in settings.trusted_proxies])  # type: ignore
        self._hosts = {host_of(settings.public_url or "//localhost"), *settings.allowed_hosts}
        # With TLS of its own, the server is safe to reach directly.
        self._only_peers = () if settings.tls_certificate else settings.trusted_proxies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http":
            request = Request(scope)
            if not self._knows_peer(request):
                answer = Problem(403, NOT_THE_PROXY).response()
            elif not self._knows_host(request):
                answer = Problem(400, UNKNOWN_HOST).response()
        await answer(scope, receive, send)

    def _knows_peer(self, request: Request) -> bool:
        """An orchestrator's health check does not come through the proxy."""
        if not self._only_peers or request.scope["path"] == "/healthz":
            return True
        return is_loopback(peer := address_of(request)) or is_within(peer, self._only_peers)

    def _knows_host(self, request: Request) -> bool:
        """Or another site could point its own name at this server, and read it through a visitor's browser."""
        if (header := request.headers.get("host")) is None:
            return True  # HTTP/1.0, which load balancers use for health checks and no browser does.
        host, (own_address, _) = host_of(f"//{header}"), request.scope["server"]
        return host in self._hosts or host == own_address or is_loopback(host)


def address_of(request: Request) -> str:
    """Past these checks, that of the client behind a declared proxy."""
    return request.client.host if request.client else ""


def is_public_https(request: Request) -> bool:
    """True under the public name of a site with TLS, whether or not its proxy says so."""
    public_url = request.app.state.service.settings.public_url or ""
    return public_url.startswith("https:") and host_of(public_url) == host_of(f"//{request.headers.get('host', '')}")


def is_https(request: Request) -> bool:
    """The browser's Origin tells of HTTPS even where a proxy does not."""
    origin = request.headers.get("origin", "")
    return request.scope["scheme"] == "https" or origin.startswith("https:") or is_public_https(request)
