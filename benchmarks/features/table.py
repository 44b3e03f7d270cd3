"""Times an action, and writes its row."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.features.memory import Peak

HEAD = (
    "| Feature | Door | Sizes | Usual | Ten times | Growth | Peak memory |\n"
    "| --- | --- | --- | ---: | ---: | ---: | ---: |"
)
BROWSER, REST, C_STORE, STOW, COMMAND = "Browser", "REST", "C-STORE", "STOW-RS", "Command"
MOST_RUNS, ENOUGH_SECONDS = 7, 0.6


class Clock:
    """Whatever a trial does outside `with clock.running()` is preparing or checking, and is not counted."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.peak = Peak()

    @contextmanager
    def running(self, *pids: int) -> Iterator[list[int]]:
        """Watches the memory of these processes and their children. More can be added to the list."""
        with self.peak.watching(watched := list(pids)):
            started = time.perf_counter()
            yield watched
            self.seconds.append(time.perf_counter() - started)


Trial = Callable[[int, Clock], object]  # Does it once at this size, and raises unless it succeeded.


@dataclass(frozen=True)
class Row:
    feature: str
    door: str
    sizes: str
    usual: Clock
    large: Clock | None = None

    @property
    def peak_mb(self) -> float:
        return (self.large or self.usual).peak.mb

    def __str__(self) -> str:
        usual = statistics.median(self.usual.seconds)
        large = statistics.median(self.large.seconds) if self.large else None
        times = [_duration(usual), *([_duration(large), f"{large / usual:.1f}"] if large else ["", ""])]
        memory = f"{self.peak_mb:,.0f} MB" if self.peak_mb else ""
        return f"| {' | '.join([self.feature, self.door, self.sizes, *times, memory])} |"


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


def repeated(trial: Trial, size: int = 1) -> Clock:
    clock, deadline = Clock(), time.monotonic() + ENOUGH_SECONDS
    for _ in range(MOST_RUNS):
        trial(size, clock)
        if time.monotonic() > deadline:
            break
    return clock


def warm_up(trial: Trial, size: int) -> None:
    trial(size, Clock())


def compare(feature: str, door: str, trial: Trial, usual: int, unit: str) -> Row:
    sizes = f"{usual:,} and {10 * usual:,} {unit}"
    return Row(feature, door, sizes, repeated(trial, usual), repeated(trial, 10 * usual))
