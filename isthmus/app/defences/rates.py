"""How many requests a minute each caller may make. The counts are in this process's memory, to cost little."""

import math
import time

from limits import RateLimitItem, RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter

from isthmus.app.problems import Problem
from isthmus.app.settings import Settings


class Rates:
    def __init__(self, settings: Settings) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._per_caller = RateLimitItemPerMinute(settings.requests_per_minute)
        self._per_address = RateLimitItemPerMinute(settings.anonymous_requests_per_minute)

    async def count_caller(self, caller_id: str, *, changes: bool) -> None:
        """Reads are counted apart, so that too eager polling never costs an upload."""
        await self._count(self._per_caller, caller_id, "changes" if changes else "reads")

    async def count_anonymous(self, address: str) -> None:
        await self._count(self._per_address, address, "requests without a valid token or session")

    async def _count(self, limit: RateLimitItem, whose: str, kind: str) -> None:
        if await self._limiter.hit(limit, whose, kind):
            return
        window = await self._limiter.get_window_stats(limit, whose, kind)
        seconds = max(1, math.ceil(window.reset_time - time.time()))
        detail = f"The limit is {limit.amount:,} {kind} a minute. Nothing was done; try again in {seconds} s."
        raise Problem(429, detail, headers={"Retry-After": str(seconds)})
