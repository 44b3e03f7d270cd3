"""What the rate limit and the network checks add to the cheapest request. Run `python -m benchmarks.defences`."""

import asyncio
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fastapi import FastAPI
from starlette.types import Message

from isthmus.app.defences.network import NetworkChecks
from isthmus.app.installation import open_site
from isthmus.app.settings import Settings
from tests.support.loopback import idle_app, new_token

REQUESTS = 2000
SETTINGS = {"public_url": "https://isthmus.hospital.example", "trusted_proxies": "192.0.2.1"}


class NoRates:
    async def count_caller(self, caller_id: str, *, changes: bool) -> None:
        pass


async def seconds_for_request(app: FastAPI, token: str) -> float:
    """Straight into the application, so that no client's time hides the difference."""

    async def send(message: Message) -> None:
        assert message.get("status", 200) == 200

    headers = {"host": "isthmus.hospital.example", "authorization": f"Bearer {token}", "x-forwarded-for": "203.0.113.1"}
    scope = {"type": "http", "method": "GET", "scheme": "http", "path": "/api/v1/me", "query_string": b""}
    scope |= {"headers": [(name.encode(), value.encode()) for name, value in headers.items()]}
    started = time.perf_counter()
    await app(scope | {"client": ("192.0.2.1", 1), "server": ("192.0.2.2", 8000)}, asyncio.Queue().get, send)
    return time.perf_counter() - started


async def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing((site := open_site(Settings(data_dir=Path(folder)))).database),
    ):
        token, defended, bare = new_token(site, "client"), idle_app(site, **SETTINGS), idle_app(site, **SETTINGS)
        bare.state.rates = NoRates()
        bare.user_middleware = [each for each in bare.user_middleware if each.cls is not NetworkChecks]
        # The two take turns, so that a busy machine slows both alike.
        pairs = [[await seconds_for_request(app, token) for app in (bare, defended)] for _ in range(REQUESTS)]
    without, with_them = (1e6 * statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"GET /api/v1/me: {without:.0f} µs without, {with_them:.0f} µs with them; ratio {with_them / without:.2f}")


if __name__ == "__main__":
    asyncio.run(main())
