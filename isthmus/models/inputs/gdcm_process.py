"""Runs GDCM in a process of its own: it aborts on some damaged files, which would cost the whole case."""

import io
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom.pixels import iter_pixels

_TIMEOUT_SECONDS = 60


def decode_apart(paths: Sequence[Path], indices: Sequence[int] | None) -> list[list[np.ndarray]]:
    """The frames of each DICOM file. The paths go in as standard input, since a name may be a patient's."""
    asked = json.dumps([list(map(str, paths)), indices]).encode()
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.run(command, input=asked, capture_output=True, check=True, timeout=_TIMEOUT_SECONDS)
    packed = io.BytesIO(child.stdout)
    return [list(np.load(packed, allow_pickle=False)) for _ in paths]


if __name__ == "__main__":
    names, chosen = json.load(sys.stdin)
    for name in names:
        packed = io.BytesIO()
        np.save(packed, np.stack(list(iter_pixels(name, indices=chosen, decoding_plugin="gdcm"))))
        sys.stdout.buffer.write(packed.getbuffer())
