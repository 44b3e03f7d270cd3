"""Ultrasound and MRI, from the files to all their results."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest

from benchmarks.features import inputs
from benchmarks.features.desk import WAIT, open_desk
from benchmarks.features.doors import ALL_DOORS, FILE_DOORS, post_files, through
from benchmarks.features.table import REST, Clock, Row, compare
from tests.support.cases import CASES
from tests.support.mri import rectangle

MRI_FILES = 40


def each_judged(results: list[dict], count: int) -> bool:
    """A few real frames are refused."""
    return len(results) == count and sum(each["status"] == "ok" for each in results) >= 0.8 * count


def frames(data: Path, scratch: Path) -> Iterator[Row]:
    with open_desk(scratch) as desk:
        write = partial(inputs.pictures, data)
        yield from through(desk, FILE_DOORS, write, each_judged, feature="Frames as JPEG", usual=1, unit="files")


def exams(data: Path, scratch: Path) -> Iterator[Row]:
    with open_desk(scratch) as desk:
        write = partial(inputs.stills, data)
        yield from through(desk, ALL_DOORS, write, each_judged, feature="Exam in DICOM", usual=10, unit="stills")


def loops(data: Path, scratch: Path) -> Iterator[Row]:
    def judged(results: list[dict], frames: int) -> bool:
        return [(each["status"], each["frames"]) for each in results] == [("ok", frames)]

    with open_desk(scratch) as desk:
        write = partial(inputs.loop, data)
        yield from through(desk, ALL_DOORS, write, judged, feature="Cine loop", usual=100, unit="frames")


def mri(data: Path, scratch: Path) -> Iterator[Row]:
    def read(results: list[dict], files: int) -> bool:
        return [each["b_values"] for each in results] == [list(inputs.B_VALUES)]

    def mark(files: int, clock: Clock) -> None:
        case = post_files(desk, inputs.diffusion_series(desk.new_folder(), files), **WAIT)
        url, outline = f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}/runs", rectangle([0], (10, 40), (10, 40))
        with desk.timing(clock):
            case = desk.rest.post(url, params=WAIT, json={"mark": outline}).raise_for_status().json()
        assert case["results"][0]["nodule"]["volume_ml"] == pytest.approx(30 * 30 * 3 / 1000, rel=0.1)

    with open_desk(scratch) as desk:
        write = inputs.diffusion_series
        yield from through(desk, ALL_DOORS, write, read, feature="MRI series", usual=MRI_FILES, unit="files")
        yield compare("Marking a nodule on MRI", REST, mark, MRI_FILES, "files")
