"""Peak resident memory of a family of processes, on Linux."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SAMPLE_SECONDS = 0.1


def family(pid: int) -> list[int]:
    children = []
    with suppress(OSError):  # It may have ended.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (thread / "children").read_text().split())
    return [pid, *(each for child in children for each in family(child))]


def _highest_mb(pid: int) -> float:
    with suppress(OSError):
        return sum(map(int, re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))) * 1024 / 1e6
    return 0


def _members(pids: list[int]) -> list[int]:
    return [each for pid in pids for each in family(pid)]


class Peak:
    """The kernel keeps each process's highest mark. Samples add up those of the processes that live at one time."""

    def __init__(self) -> None:
        self.mb = 0.0

    @contextmanager
    def watching(self, pids: list[int]) -> Iterator[None]:
        for pid in _members(pids):
            with suppress(OSError):
                Path(f"/proc/{pid}/clear_refs").write_text("5")  # Lowers the mark to the present size (proc(5)).
        ended = threading.Event()

        def sample() -> None:
            last = False
            while not last:
                last = ended.wait(SAMPLE_SECONDS)
                self.mb = max(self.mb, sum(map(_highest_mb, _members(pids))))

        (sampler := threading.Thread(target=sample)).start()
        try:
            yield
        finally:
            ended.set()
            sampler.join()
