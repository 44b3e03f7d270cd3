"""The real runner without a process of its own, for tests that are not about processes."""

import threading

from isthmus.worker.runner import Runner


class ThreadDispatcher:
    def __init__(self, site):
        self.site = site
        self.paused = False
        self._announced = threading.Event()
        self._stopped = False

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
        for runner in self._runners.values():
            runner.stop()

    def announce(self, lane, jobs):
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
