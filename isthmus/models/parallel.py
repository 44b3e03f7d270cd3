"""Several inputs at once. A core judges far more frames by itself than as one of several on the same frame."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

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
    """Like `map`, on threads. It works only a little ahead of its reader, and closing it drops what has not begun."""
    with ThreadPoolExecutor(threads) as pool:
        # The executor submits one more item before it gives each answer.
        yield from pool.map(work, items, buffersize=AHEAD_PER_THREAD * threads - 1)


def map_reporting[Item, Answer](
    work: Callable[[Item], Answer], items: Sequence[Item], report: Callable[[float], None], *, threads: int
) -> list[Answer]:
    """`report` gets the share that is done, and may raise to end the work."""
    answers = []
    with closing(map_in_order(work, items, threads=threads)) as coming:
        for answer in coming:
            answers.append(answer)
            report(len(answers) / len(items))
    return answers
