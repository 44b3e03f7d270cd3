"""Work that the web process does again and again, in a thread of its own."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


@contextmanager
def repeating(name: str, step: Callable[[], object], *, pause_seconds: float) -> Iterator[None]:
    """Takes the first step at once, and finishes the last before the block ends. An error costs one step."""
    stopped = threading.Event()

    def run() -> None:
        while not stopped.is_set():
            try:
                step()
            except Exception:
                log.exception("The %s failed, and will be tried again.", name)
            stopped.wait(pause_seconds)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
