"""Requests that wait for a case. They hold neither a thread nor a database connection."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


class Waiters:
    def __init__(self) -> None:
        self.closed = False
        self._wakers: dict[str, tuple[Callable[[], object], ...]] = {}

    @contextmanager
    def watch(self, case_id: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever one of the case's jobs ends."""
        changed = asyncio.Event()
        waker = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
        # Tuples are replaced whole, so `wake` can read them from another thread.
        self._wakers[case_id] = (*self._wakers.get(case_id, ()), waker)
        try:
            yield changed
        finally:
            if others := tuple(each for each in self._wakers[case_id] if each is not waker):
                self._wakers[case_id] = others
            else:
                del self._wakers[case_id]

    def wake(self, case_id: str) -> None:
        for waker in self._wakers.get(case_id, ()):
            waker()

    def close(self) -> None:
        """Let every request reply with its case as it stands, because the server is stopping."""
        self.closed = True
        for case_id in list(self._wakers):
            self.wake(case_id)
