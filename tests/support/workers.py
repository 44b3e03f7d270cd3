"""The real runner without a process of its own, for tests that are not about processes."""

import threading
from concurrent.futures import ThreadPoolExecutor

from isthmus.app.chores.tables import Chore
from isthmus.app.jobs.leases import count_queued
from isthmus.app.jobs.tables import CHORE_LANES
from isthmus.worker.chore_runner import ChoreRunner
from isthmus.worker.runner import Runner


def run_chores(site, on_end=lambda _key: None, lanes=CHORE_LANES):
    """Runs every queued chore in this thread, and those that they start."""
    while lane := next((each for each in count_queued(site, Chore) if each in lanes), None):
        runner = ChoreRunner(site, lane, f"thread-{lane}:", on_end)
        try:
            runner.run_next()
        finally:
            runner.stop()


class ThreadDispatcher:
    def __init__(self, site):
        self.site = site
        self.paused = False
        self._announced = threading.Event()
        self._stopped = False
        self._on_job_end = lambda _key: None
        self._chore_threads = {lane: ThreadPoolExecutor(1) for lane in CHORE_LANES}

    def start(self, on_job_end):
        self._on_job_end = on_job_end
        self._runners = {}
        self._add_runner("quick")
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _add_runner(self, lane):
        runner = Runner(self.site, lane, "thread" if lane == "quick" else f"thread-{lane}", self._on_job_end)
        runner.prepare()
        self._runners = {**self._runners, lane: runner}

    def _work(self):
        while not self._stopped:
            self._announced.wait()
            self._announced.clear()
            while not (self.paused or self._stopped) and any(each.run_next() for each in self._runners.values()):
                pass

    def resume(self):
        self.paused = False
        self._announced.set()

    def stop(self):
        self._stopped = True
        self._announced.set()
        self._thread.join()
        for thread in self._chore_threads.values():
            thread.shutdown(cancel_futures=True)
        for runner in self._runners.values():
            runner.stop()

    def announce(self, lane, jobs):
        if lane in CHORE_LANES:
            self._chore_threads[lane].submit(run_chores, self.site, self._on_job_end, [lane])
            return
        if lane not in self._runners:
            self._add_runner(lane)
        self._announced.set()

    def messages_waiting(self, lane):
        return 0


class RecordingDispatcher:
    """Runs nothing, so that a test can take each step of a job itself."""

    def __init__(self):
        self.messages = []

    def announce(self, lane, jobs):
        self.messages += [lane] * jobs

    def messages_waiting(self, lane):
        return self.messages.count(lane)
