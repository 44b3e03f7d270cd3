"""With this folder on PYTHONPATH, the words in a file's name decide what goes wrong in its analysis.

crash: the process dies. raise: an error that quotes the name. slow: it belongs to the slow lane.
hold: it appends its process id to `held`, reports progress, and waits for a file called `released`.
"""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

from isthmus.models import analysis
from isthmus.models.inputs import intake

real = analysis.MODALITIES["ultrasound"]
real_gather_sources = intake.gather_sources


def analyse(source, models, request):
    if "crash" in source.name:
        os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in source.name:
        raise ValueError(source.name)
    if "hold" in source.name:
        (request.derived_folder / "half-done").touch()
        with Path("held").open("a") as held:
            print(os.getpid(), file=held)
        while not Path("released").exists():
            request.report_progress(0.5)
            time.sleep(0.05)
    return real.analyse(source, models, request)


def gather_sources(files, scratch):
    sources = real_gather_sources(files, scratch)
    return [replace(source, kind="slow") if "slow" in source.name else source for source in sources]


analysis.MODALITIES["ultrasound"] = replace(real, analyse=analyse)
analysis.MODALITIES["slow"] = replace(real, analyse=analyse, slow=True)
intake.gather_sources = gather_sources
