import errno
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from isthmus.app.cases import creation, uploads
from isthmus.app.cases.reading import get_case
from isthmus.app.jobs.claims import claim_next
from isthmus.app.problems import Problem
from isthmus.app.worklist.listing import list_cases
from tests.support.cases import PHYSICIAN, picture, store_case, stored_files
from tests.support.databases import on_both_databases


@on_both_databases
def test_overlapping_retries_make_one_case(idle_service, monkeypatch):
    all_past_the_check, keep_files = threading.Barrier(4), creation._keep_files
    monkeypatch.setattr(creation, "_keep_files", lambda *args: (all_past_the_check.wait(), keep_files(*args)))

    with ThreadPoolExecutor(4) as pool:
        case_ids = set(pool.map(lambda _: store_case(idle_service, key="key"), range(4)))

    assert len(case_ids) == 1
    assert [path.parent.name for path in stored_files(idle_service.storage.root)] == list(case_ids)
    assert idle_service.dispatcher.messages == ["quick"]


def test_the_sweeper_removes_files_whose_row_was_never_written(idle_service, monkeypatch):
    kept = store_case(idle_service)

    def full_disk():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(idle_service.database, "write", full_disk)
    monkeypatch.setattr(uploads, "SECONDS_TO_LOCK", -1)
    with pytest.raises(OSError, match="No space"):
        store_case(idle_service)
    # As a server leaves it that is killed just after its commit.
    (idle_service.storage.incoming / kept).mkdir()

    with closing(uploads.Upload(idle_service)) as still_arriving:
        uploads.sweep_uploads(idle_service)
        assert list(idle_service.storage.incoming.iterdir()) == [still_arriving.scratch]

    [left] = stored_files(idle_service.storage.root)
    assert (left.parent.name, left.read_bytes()) == (kept, picture())


def test_only_the_sample_case_skips_the_gate(idle_service):
    sample = get_case(idle_service, PHYSICIAN, creation.create_sample_case(idle_service, PHYSICIAN))
    upload = get_case(idle_service, PHYSICIAN, store_case(idle_service, sample.inputs[0].file))
    with pytest.raises(Problem, match="option `sample`"):
        creation.rerun_input(idle_service, PHYSICIAN, upload.id, upload.inputs[0].id, {"sample": True})
    creation.rerun_input(idle_service, PHYSICIAN, sample.id, sample.inputs[0].id, {"tasks": ["subtype"]})

    assert (sample.simulated, upload.simulated) == (True, False)
    assert [claim_next(idle_service, "quick", "worker").options for _ in range(3)] == [
        {"sample": True},
        {},
        {"sample": True, "tasks": ["subtype"]},
    ]


@on_both_databases
def test_paging_gives_each_case_once_while_new_ones_arrive(idle_service):
    stored = [store_case(idle_service, f"{number}\0.png") for number in range(5)]

    seen, cursor = [], None
    for _ in range(3):
        page = list_cases(idle_service, PHYSICIAN, cursor=cursor, limit=2)
        seen, cursor = seen + [case.id for case in page.cases], page.next_cursor
        store_case(idle_service)

    assert (seen, cursor) == (stored[::-1], None)
