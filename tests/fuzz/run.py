"""Feeds the readers damaged and oversized files, under a cap on memory and CPU time.

    python -m tests.fuzz.run --seed 1 --rounds 50000 --keep FOLDER

Each upload must give results, or reasons. It prints what did not, keeps those files, and exits with 1.
"""

import argparse
import faulthandler
import logging
import random
import resource
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import cv2

from isthmus.app.inbound.instances import Refusal, read_image
from isthmus.models.analysis import analyse, inspect, parse_result
from isthmus.models.inputs.identity import identity_of
from isthmus.models.inputs.intake import gather_sources
from isthmus.models.inputs.labs.fhir.merging import merge
from isthmus.models.inputs.labs.fhir.observations import read_observations
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import MRI, NamedFile
from isthmus.models.request import Request
from isthmus.models.training.dataset import DatasetError, read_dataset
from isthmus.models.training.listing import LABELS
from tests.fuzz.mutations import mutate
from tests.fuzz.oversized import oversized
from tests.fuzz.seeds import FHIR, seeds

MAX_CPU_SECONDS = 2
MAX_RESIDENT_BYTES = 10**9
# These two only end a reader that is out of hand.
ADDRESS_SPACE_BYTES = 4 * 2**30
HUNG_SECONDS = 120


def read(files, folder):
    """What the doors and a worker do with an upload, short of running a model. Returns each input's status."""
    named = [NamedFile(name=name, path=folder / name) for name in files]
    for file in named:
        file.path.write_bytes(files[file.name])
        with suppress(Refusal):
            read_image(file.path)
    try:
        if FHIR in files:
            merge(Labs(), {}, read_observations(files[FHIR]).observed)
            return ["ok"]
        if LABELS in files:
            read_dataset(folder)
            return ["ok"]
    except LabsError, DatasetError:
        return ["unreadable"]
    statuses = []
    for source in gather_sources(named, folder / "scratch"):
        identity_of(source).model_dump_json()
        found = analyse(source, {}, Request()) if source.kind == MRI else inspect(source)
        stored = found.model_dump(mode="json")
        if source.kind == MRI:
            parse_result(stored)
        found.model_dump_json()
        assert found.status == "ok" or found.reason
        statuses.append(found.status)
    return statuses


class Trials:
    def __init__(self, keep):
        self.keep, self.statuses, self.faults, self.peak_bytes = keep, Counter(), Counter(), MAX_RESIDENT_BYTES

    def run(self, title, files, *, expected=None):
        """The files lie under `keep` meanwhile, so that they outlast a crash."""
        (folder := self.keep / title).mkdir()
        faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
        started = time.process_time()
        try:
            statuses = read(files, folder)
            self.statuses.update(statuses)
            self._check_cost(time.process_time() - started)
            assert expected is None or (statuses and set(statuses) <= expected), f"It was {statuses}."
        except Exception as error:
            places = [
                each for each in traceback.extract_tb(error.__traceback__) if "site-packages" not in each.filename
            ]
            fault = f"{type(error).__name__} at {places[-1].filename}:{places[-1].lineno}"
            print(f"{folder}: {fault}: {str(error)[:200]!r}", flush=True)
            self.faults[fault] += 1
        else:
            shutil.rmtree(folder)
        return time.process_time() - started

    def _check_cost(self, seconds):
        # The peak that getrusage gives starts at that of the parent process.
        status = Path("/proc/self/status").read_text()
        before, peak = self.peak_bytes, int(status.partition("VmHWM:")[2].split()[0]) * 1024
        self.peak_bytes = max(before, peak)
        assert peak <= before, f"It took {peak / 1e6:.0f} MB."
        assert seconds <= MAX_CPU_SECONDS, f"It took {seconds:.1f} s."


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="An empty folder for the files that show a fault.")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES,) * 2)
    faulthandler.enable()
    logging.disable()
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    trials = Trials(options.keep or Path(tempfile.mkdtemp(prefix="isthmus-fuzz-")))
    with tempfile.TemporaryDirectory() as scratch:
        sound = seeds(Path(scratch))

    for title, files in sound.items():
        trials.run(title, files, expected={"ok"})
    for title, content in oversized(sound).items():
        print(f"{trials.run(title, {'file': content}, expected={'unreadable'}):5.2f} s  {title}", flush=True)
    trials.statuses.clear()
    for number in range(options.rounds):
        chance = random.Random(f"{options.seed}/{number}")
        files = chance.choice(list(sound.values()))
        name = chance.choice(list(files))
        trials.run(f"{options.seed}-{number}", files | {name: mutate(chance, name, files[name])})
    print(f"{options.rounds:,} damaged uploads gave {dict(trials.statuses)}, with {trials.faults.total()} faults.")
    sys.exit(bool(trials.faults))


if __name__ == "__main__":
    main()
