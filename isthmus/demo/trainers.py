"""Trains the demo's models in several processes. They are too small for one training to keep two cores busy."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from isthmus.app.problems import SetupError
from isthmus.models.runtime import usable_cores
from isthmus.models.training.run import Report

MOST_PROCESSES = 3  # Each takes over a gigabyte.
_COMMAND = [sys.executable, "-P", "-m", "isthmus.demo.training"]
_LOOK_EVERY_SECONDS = 0.2


def bundle_folder(scratch: Path, task: str) -> Path:
    """It appears whole, once the training has ended."""
    return scratch / task / "bundle"


def train_missing(scratch: Path, tasks: Sequence[str], report: Report) -> None:
    def missing() -> list[str]:
        return [task for task in tasks if not bundle_folder(scratch, task).exists()]

    wanted, processes = missing(), []
    count = min(len(wanted), usable_cores(), MOST_PROCESSES)
    with ExitStack() as running:
        for number in range(count):
            # A trainer ends when its standard input closes, and so with this process, however that ends.
            process = subprocess.Popen(
                [*_COMMAND, scratch, *wanted[number::count]],
                stdin=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": str(usable_cores() // count)},
                process_group=0,
            )
            processes.append(running.enter_context(process))
        while None in (statuses := [each.poll() for each in processes]) and not any(statuses):
            report("models", 1 - len(missing()) / len(tasks), None)
            time.sleep(_LOOK_EVERY_SECONDS)
    if missing():
        is_killed = -signal.SIGKILL in statuses
        cause = "its process was killed, perhaps for want of memory" if is_killed else "the log above says why"
        raise SetupError(f"A simulated model could not be trained; {cause}. Start again to resume.")
