"""How grouping and analysing an MRI exam grow with its number of files. Run it as `python -m benchmarks.mri`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from isthmus.models.analysis import analyse
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.request import Request
from tests.support.mri import dwi_series, rectangle

B_VALUES = range(0, 1000, 100)


def seconds_for(files: int) -> np.ndarray:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        dwi_series(folder / "exam", np.full((files // len(B_VALUES), 128, 128), 1e-3), B_VALUES)
        started = time.process_time()
        [source] = gather_sources(files_under([folder / "exam"]), folder)
        grouped = time.process_time()
        analyse(source, {}, Request(options={"mark": rectangle([0], (10, 40), (10, 40))}, derived_folder=folder))
        return np.array([grouped - started, time.process_time() - grouped])


if __name__ == "__main__":
    _, usual, large = map(seconds_for, (20, 100, 1000))  # The first loads the libraries.
    for stage, one, other in zip(("grouping", "analysis"), usual, large, strict=True):
        print(f"{stage}: {one:.2f} s for 100 files, and {other / one:.1f} times that for 1,000")
