"""Isthmus against VGG-16T on this machine's processor, in turns. Prints the table of docs/speed.md."""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.clients import poster, upload_to_result
from isthmus.models.runtime import usable_cores
from tests.support.servers import ISTHMUS, Process, Server, free_port

CLIENTS = 16
# In each round.
PASSES, LONE_UPLOADS, OUR_CASES, PEER_CASES = 9, 60, 12 * CLIENTS, 3 * CLIENTS

Work = Callable[[], object]


class PeerServer(Process):
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        super().__init__([sys.executable, "-m", "benchmarks.peer_server", self.port], folder / "peer.log")

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Analyze:
    """The real command, from the start of its process to the end."""

    def __init__(self, frames: Sequence[Path]) -> None:
        self._frames = frames
        self.opinions = 0

    def __call__(self) -> None:
        done = subprocess.run([ISTHMUS, "analyze", *self._frames, "--json"], stdout=subprocess.PIPE, check=True)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        assert [line["file"] for line in lines] == list(map(str, self._frames))
        assert all(line["status"] != "unreadable" for line in lines), "The folder must hold only frames."
        self.opinions = sum(line["p_malignant"] is not None for line in lines)


def milliseconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def median_ms(work: Work, times: int) -> float:
    return median(milliseconds(work) for _ in range(times))


def ms_per_case(send: Work, cases: int) -> float:
    with ThreadPoolExecutor(CLIENTS) as clients:
        return milliseconds(lambda: list(clients.map(lambda _: send(), range(cases)))) / cases


def in_turns(measures: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """So that a busy moment slows both sides."""
    taken: dict[str, list[float]] = {name: [] for name in measures}
    for number in range(1, rounds + 1):
        print(f"Round {number} of {rounds}", file=sys.stderr, flush=True)
        for name, measure in measures.items():
            taken[name].append(measure())
    return taken


@contextmanager
def uploaders(frames: Sequence[Path], scratch: Path) -> Iterator[tuple[Work, Work]]:
    """Ours, with the default settings, and the peer's. Both are warm."""
    pictures = [frame.read_bytes() for frame in frames]
    with Server(scratch, ISTHMUS_WORKER_JOBS="") as server, PeerServer(scratch) as peer:
        sends = upload_to_result(server, pictures), poster(f"http://127.0.0.1:{peer.port}/", pictures, {})
        for send in sends:
            ms_per_case(send, CLIENTS)
        yield sends


def in_ms(ms: float) -> str:
    return f"{ms:.1f} ms"


def per_second(ms: float) -> str:
    return f"{1000 / ms:.1f}"


def row(work: str, ours: list[float], peer: str, theirs: list[float], target: str, unit=in_ms) -> str:
    by_round = [their / our for our, their in zip(ours, theirs, strict=True)]
    ratio = f"**{median(theirs) / median(ours):.1f}×** ({min(by_round):.1f} to {max(by_round):.1f})"
    return f"| {work} | {unit(median(ours))} | {peer} | {unit(median(theirs))} | {ratio} | {target} |"


def report(taken: Mapping[str, list[float]], runtimes: Sequence[str], frames: int, opinions: int) -> str:
    fastest, *slower = sorted(runtimes, key=lambda name: median(taken[name]))
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    others = ", ".join(f"{in_ms(median(taken[name]))} in {name}" for name in slower)
    analyze, convolutions = f"`analyze` over {frames} files, a frame", f"VGG-16T's convolutions in {fastest}"
    crowd, route = f"Cases a second, {CLIENTS} clients", "A FastAPI route that calls eager VGG-16T"
    return f"""\
| Work | Isthmus | Peer | The peer's figure | Isthmus is faster by | Target |
| --- | --- | --- | --- | --- | --- |
{row(analyze, taken["analyze"], convolutions, taken[fastest], "3×, at least 2×")}
{row("Upload to stored result", taken["upload"], "One eager VGG-16T pass", taken["eager"], "2×")}
{row(crowd, taken["crowd"], route, taken["peer's crowd"], "2×", per_second)}

Measured on {usable_cores()} cores of: {named[1] if named else os.uname().machine}. \
Each figure is the median of {len(taken["analyze"])} rounds, and the ratio's range over them is in brackets.
{opinions} of the {frames} frames got a probability. `analyze` on one file alone takes \
{median(taken["start"]) / 1000:.2f} s. The convolutions take {others}."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Ultrasound pictures. The last ones by name are taken.")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    frames = sorted(options.folder.resolve().glob("[!.]*"))[-options.frames :]
    if len(frames) < options.frames:
        parser.error(f"The folder holds {len(frames)} files, and {options.frames} are needed.")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in list(os.environ):
            if name.startswith("ISTHMUS_") or name in ("OMP_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
                del os.environ[name]
        os.environ.update(ISTHMUS_DATA_DIR=str(scratch / "no-installation"), CUDA_VISIBLE_DEVICES="")
        analyze, start = Analyze(frames), Analyze(frames[:1])
        convolutions, eager = peers.convolution_passes(scratch), peers.eager_pass()
        start()  # Leaves the bytecode that an installed package has.
        with uploaders(frames, scratch) as (ours, theirs):
            measures = {
                "start": lambda: milliseconds(start),
                "analyze": lambda: milliseconds(analyze) / len(frames),
                **{name: lambda work=work: median_ms(work, PASSES) for name, work in convolutions.items()},
                "upload": lambda: median_ms(ours, LONE_UPLOADS),
                "eager": lambda: median_ms(eager, PASSES),
                "crowd": lambda: ms_per_case(ours, OUR_CASES),
                "peer's crowd": lambda: ms_per_case(theirs, PEER_CASES),
            }
            taken = in_turns(measures, options.rounds)
    print(report(taken, list(convolutions), len(frames), analyze.opinions))


if __name__ == "__main__":
    main()
