"""Runs GDCM in a process of its own: it aborts on some damaged files, which would cost the whole case."""

import io
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom.pixels import iter_pixels

_TIMEOUT_SECONDS = 60


def decode_apart(path: Path, indices: Sequence[int]) -> list[np.ndarray]:
    """The frames of a DICOM file. The file goes in as standard input, since its name may be a patient's."""
    with path.open("rb") as file:
        command = [sys.executable, "-P", "-m", __name__, *map(str, indices)]
        child = subprocess.run(command, stdin=file, capture_output=True, check=True, timeout=_TIMEOUT_SECONDS)
    return list(np.load(io.BytesIO(child.stdout), allow_pickle=False))


if __name__ == "__main__":
    frames = iter_pixels(sys.stdin.buffer, indices=[int(each) for each in sys.argv[1:]], decoding_plugin="gdcm")
    packed = io.BytesIO()
    np.save(packed, np.stack(list(frames)))
    sys.stdout.buffer.write(packed.getbuffer())
