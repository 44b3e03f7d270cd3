"""What strains memory most: many clients, a large upload and a frame near the limit of its size."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from benchmarks.features.desk import PATIENCE, open_desk
from benchmarks.features.doors import sending
from benchmarks.features.images import each_judged
from benchmarks.features.inputs import labelled_frames
from benchmarks.features.table import REST, Clock, Row, compare, warm_up
from tests.support.cases import post_case

LIMIT_MB = 1000
CLIENTS = 16


def _zeros(folder: Path, megabytes: int) -> list[Path]:
    with (folder / "zeros").open("wb") as file:
        file.truncate(megabytes * 10**6)
    return [folder / "zeros"]


def heavy_uploads(data: Path, scratch: Path) -> Iterator[Row]:
    def crowd(cases: int, clock: Clock) -> None:
        with desk.timing(clock), ThreadPoolExecutor(CLIENTS) as pool:
            statuses = set(pool.map(lambda _: post_case(desk.rest, wait=PATIENCE)["status"], range(cases)))
        assert statuses == {"done"}, statuses

    def enlarged(folder: Path, megapixels: int) -> list[Path]:
        with Image.open(labelled_frames(data)[0][0]) as frame:
            scale = math.sqrt(megapixels * 10**6 / math.prod(frame.size))
            frame.convert("RGB").resize([round(scale * side) for side in frame.size]).save(folder / "frame.jpg")
        return [folder / "frame.jpg"]

    with open_desk(scratch) as desk:
        warm_up(crowd, CLIENTS)
        unreadable = sending(desk, REST, _zeros, lambda results, _: results[0]["status"] == "unreadable")
        for feature, trial, usual, unit in [
            (f"Cases from {CLIENTS} clients", crowd, 30, "cases"),
            ("Storing one large file", unreadable, 50, "MB"),
            (
                "A large RGB frame",
                sending(desk, REST, enlarged, lambda results, _: each_judged(results, 1)),
                2,
                "megapixels",
            ),
        ]:
            yield (row := compare(feature, REST, trial, usual, unit))
            assert row.peak_mb < LIMIT_MB
