"""The ways from files to their results. Each returns the results once all are there."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from pydicom import dcmread

from benchmarks.features.desk import WAIT, Desk
from benchmarks.features.table import BROWSER, C_STORE, COMMAND, REST, STOW, Clock, Row, Trial, compare, warm_up
from tests.support.cases import CASES
from tests.support.peers import LOOPBACK, dcmtk
from tests.support.studies import STUDIES, stow, studies

Write = Callable[[Path, int], list[Path]]  # Fills a new folder at this size.
Check = Callable[[list[dict], int], bool]  # Of the results and the size.


def _results(case: dict) -> list[dict]:
    assert case["status"] == "done", case
    return case["results"]


def _by_browser(desk: Desk, paths: list[Path], clock: Clock) -> list[dict]:
    desk.page.goto("/")
    with desk.timing(clock):
        desk.page.locator("#files").set_input_files(paths)
        desk.see("The analysis has ended.")
    case_id = desk.page.url.rpartition("/")[2]
    desk.page.goto("about:blank")  # So that its viewer takes no time from the next trial.
    return _results(desk.get(f"{CASES}/{case_id}"))


def post_files(desk: Desk, paths: list[Path], **params: object) -> dict:
    with ExitStack() as opened:
        # A large file is streamed. Many small ones would use up the open files.
        files = [
            ("files", (each.name, each.read_bytes() if paths[1:] else opened.enter_context(each.open("rb"))))
            for each in paths
        ]
        return desk.rest.post(CASES, params=params, files=files).raise_for_status().json()


def _by_rest(desk: Desk, paths: list[Path], clock: Clock) -> list[dict]:
    with desk.timing(clock):
        case = post_files(desk, paths, **WAIT)
    return _results(case)


def _completed(desk: Desk, paths: list[Path]) -> list[dict]:
    """Skips the quiet period, which is a setting and no cost."""
    [study] = studies(desk.rest, dcmread(paths[0], stop_before_pixels=True).StudyInstanceUID)
    assert study["images"] == len(paths), study
    study = desk.rest.post(f"{STUDIES}/{study['id']}/completion").raise_for_status().json()
    return _results(desk.get(f"{CASES}/{study['case_id']}", **WAIT))


def _by_c_store(desk: Desk, paths: list[Path], clock: Clock) -> list[dict]:
    peer = ("-aet", "SCANNER", "-aec", "ISTHMUS", "--propose-jpeg8", LOOPBACK, desk.dicom_port)
    # Without it, DCMTK waits 40 ms for an acknowledgement after each image.
    with patch.dict(os.environ, TCP_NODELAY="1"), desk.timing(clock):
        dcmtk("storescu", *peer, *paths).check_returncode()
        return _completed(desk, paths)


def _by_stow(desk: Desk, paths: list[Path], clock: Clock) -> list[dict]:
    with desk.timing(clock):
        stow(desk.rest, *(each.read_bytes() for each in paths)).raise_for_status()
        return _completed(desk, paths)


def _by_command(desk: Desk, paths: list[Path], clock: Clock) -> list[dict]:
    return [json.loads(line) for line in desk.command(clock, "analyze", *paths, "--json").splitlines()]


_SEND = {BROWSER: _by_browser, REST: _by_rest, C_STORE: _by_c_store, STOW: _by_stow, COMMAND: _by_command}
ALL_DOORS, FILE_DOORS = tuple(_SEND), (BROWSER, REST, COMMAND)


def sending(desk: Desk, door: str, write: Write, check: Check) -> Trial:
    def trial(size: int, clock: Clock) -> None:
        results = _SEND[door](desk, write(folder := desk.new_folder(), size), clock)
        assert check(results, size), (door, size, results[:1])
        shutil.rmtree(folder)

    return trial


def through(
    desk: Desk, doors: Sequence[str], write: Write, check: Check, *, feature: str, usual: int, unit: str
) -> Iterator[Row]:
    for door in (REST, BROWSER):
        warm_up(sending(desk, door, write, check), usual)
    for door in doors:
        yield compare(feature, door, sending(desk, door, write, check), usual, unit)
