"""Ends the whole process when a job outlasts its limit, which also works when a decoder hangs in C code."""

import faulthandler
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STDERR = 2  # By number, since Celery can replace `sys.stderr` with an object that has none.

# A process has one such timer, so it is set to the earliest of these.
_deadlines: list[float] = []
_changing = threading.Lock()


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    _change(_deadlines.append, deadline)
    try:
        yield
    finally:
        _change(_deadlines.remove, deadline)


def _change(add_or_remove: Callable[[float], None], deadline: float) -> None:
    with _changing:
        add_or_remove(deadline)
        if _deadlines:
            faulthandler.dump_traceback_later(max(min(_deadlines) - time.monotonic(), 0.001), exit=True, file=STDERR)
        else:
            faulthandler.cancel_dump_traceback_later()
