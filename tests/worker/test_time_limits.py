import subprocess
import sys

HANG_WHILE_OTHERS_COME_AND_GO = """
import time
from isthmus.worker.time_limits import time_limit

with time_limit(0.2):
    for _ in range(2000):
        with time_limit(60):
            time.sleep(0.01)
"""


def test_other_jobs_neither_cancel_nor_put_off_the_limit_of_one_that_hangs():
    ended = subprocess.run([sys.executable, "-c", HANG_WHILE_OTHERS_COME_AND_GO], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr[:7]) == (1, "Timeout")
