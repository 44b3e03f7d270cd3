import os
import re
import subprocess
import sys

from tests.needs import ROOT


def test_damaged_and_oversized_files_give_results_or_reasons_within_the_caps(tmp_path):
    command = [sys.executable, "-m", "tests.fuzz.run", "--rounds", "300", "--keep", tmp_path]
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}  # Each thread's stack counts against the cap.

    done = subprocess.run(command, cwd=ROOT, env=one_thread, capture_output=True, text=True, errors="replace")

    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    # The damage is neither always harmless nor always fatal.
    assert all(int(re.search(rf"'{status}': (\d+)", done.stdout)[1]) > 50 for status in ("ok", "unreadable"))
