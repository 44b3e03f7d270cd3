import errno

from isthmus.app.cases.reading import get_case
from isthmus.worker import runner
from tests.support.cases import PHYSICIAN, store_case


def test_a_full_disk_is_no_strike(idle_service, monkeypatch):
    case_id = store_case(idle_service)
    worker = runner.Runner(idle_service, "quick", "worker", lambda case_id: None)

    def full_disk(folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(runner, "flush_folder", full_disk)
        assert [worker.run_next() for _ in range(4)] == [False] * 4
    assert worker.run_next()
    worker.stop()

    assert get_case(idle_service, PHYSICIAN, case_id).status == "done"
    assert sorted(path.name for path in idle_service.storage.case_folder(case_id).iterdir()) == [
        "input-0",
        "job-1-5",
    ]
