import errno

from isthmus.app.cases.reading import get_case
from isthmus.worker import cores, runner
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


def test_a_frame_among_others_takes_a_share_of_the_cores_and_gets_the_same_result(idle_service, monkeypatch):
    loaded, load_model = [], cores.load_model
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    monkeypatch.setattr(cores, "best_device", lambda: "cpu")
    monkeypatch.setattr(
        cores, "load_model", lambda bundle, threads: loaded.append(threads) or load_model(bundle, threads=threads)
    )
    worker = runner.Runner(idle_service, "quick", "worker", lambda case_id: None, side_by_side=2)

    case_ids = [store_case(idle_service)]
    assert (worker.run_next(), loaded) == (True, [])
    case_ids += [store_case(idle_service) for _ in range(3)]
    assert ([worker.run_next() for _ in range(3)], loaded) == ([True] * 3, [1])
    worker.stop()

    alone, *others = (get_case(idle_service, PHYSICIAN, each).inputs[0].result for each in case_ids)
    assert alone.model
    assert others == [alone] * 3
