"""How receiving and gathering a study grow with its number of images. Run it as `python -m benchmarks.receiving`.

It needs Debian's dcmtk. Give another usual number of images than 20 as the argument.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi.testclient import TestClient

from isthmus.app.accounts.tokens import create_token
from isthmus.app.factory import create_app
from isthmus.app.inbound.listener import listening
from isthmus.app.installation import open_site
from isthmus.app.settings import Settings
from isthmus.app.storage import flush
from tests.support.peers import LOOPBACK, dcmtk
from tests.support.studies import STUDIES, image, list_sender, stow, studies
from tests.support.workers import RecordingDispatcher

FRAME = np.zeros((600, 800), np.uint8)


def seconds(step: Callable[[], object]) -> float:
    started = time.process_time()
    step()
    return time.process_time() - started


def write_durably(folder: Path, contents: list[bytes]) -> None:
    folder.mkdir()
    for number, content in enumerate(contents):
        (folder / str(number)).write_bytes(content)
        flush([folder / str(number), folder])


def measure(images: int, folder: Path) -> dict[str, float]:
    site = open_site(Settings(data_dir=folder / "data", database_url=None, broker_url=None))
    list_sender(site)
    with site.database.write() as session:
        headers = {"Authorization": f"Bearer {create_token(session, name='Benchmark', role='admin')}"}
    client = TestClient(create_app(site, RecordingDispatcher()), headers=headers)
    by_store, by_stow = ([image(n + 1, pixels=FRAME, study=uid) for n in range(images)] for uid in ("1.2.3", "1.2.4"))
    times = {"writing and flushing": seconds(lambda: write_durably(folder / "files", by_store))}
    with listening(site, LOOPBACK, 0) as port:
        arguments = ("-aet", "SCANNER", "-aec", "ISTHMUS", "--scan-directories", LOOPBACK, port, folder / "files")
        times["C-STORE"] = seconds(lambda: dcmtk("storescu", *arguments).check_returncode())
    times["STOW-RS"] = seconds(lambda: stow(client, *by_stow).raise_for_status())
    [study] = studies(client, "1.2.3")
    assert study["images"] == images
    times["gathering"] = seconds(lambda: client.post(f"{STUDIES}/{study['id']}/completion").raise_for_status())
    return times


if __name__ == "__main__":
    os.environ["TCP_NODELAY"] = "1"  # Or DCMTK waits 40 ms for an acknowledgement after each image.
    count = int(sys.argv[1]) if sys.argv[1:] else 20
    runs = []
    for size in (2, count, 10 * count):  # The first loads the libraries.
        with TemporaryDirectory() as scratch:
            runs.append(measure(size, Path(scratch)))
    for step, usual in runs[1].items():
        print(
            f"{step}: {1000 * usual / count:.1f} ms of CPU an image, {usual / runs[1]['writing and flushing']:.1f} "
            f"times writing and flushing; ten times the images take {runs[2][step] / usual:.1f} times as long"
        )
