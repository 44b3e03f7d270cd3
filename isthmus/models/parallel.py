"""Several inputs at once. A core judges far more frames by itself than as one of several on the same frame."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from isthmus.models.inputs.source import ULTRASOUND
from isthmus.models.runtime import usable_cores

MOST_AT_ONCE = 16  # Bounds the memory.
AHEAD_PER_THREAD = 8  # So that one loop among stills idles no thread.


def inputs_at_once(kind: str, cores: int | None = None) -> int:
    """Only ultrasound takes so little memory that its files may run side by side."""
    return min(cores or usable_cores(), MOST_AT_ONCE) if kind == ULTRASOUND else 1


def map_in_order[Item, Answer](
    work: Callable[[Item], Answer], items: Iterable[Item], *, threads: int
) -> Generator[Answer]:
    """Like `map`, on threads. Unlike `Executor.map`, it works only a little ahead of its reader."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Answer]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) == AHEAD_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
