"""Importing 300 and 3,000 frames, against only decoding them. Run `python -m benchmarks.datasets`.

It fails if a row of the large data set costs over one and a half times what one of the small set does.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from isthmus.app.datasets.views import view_dataset
from isthmus.app.installation import open_site
from isthmus.app.settings import Settings
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from tests.models.inputs.samples import encoded
from tests.support.datasets import stored_dataset, texture, written

SIZES = (300, 3_000)
MOST_RATIO = 1.5


def seconds_a_row(count: int, folder: Path) -> tuple[float, float]:
    for number in range(count):
        name = f"{('benign', 'malignant')[number % 2]}/{number}.jpg"
        written(folder / "frames", {name: encoded(texture(number, (500, 720)), "JPEG")})
    site = open_site(Settings(data_dir=folder / "data", database_url=None, broker_url=None))
    with closing(site.database):
        started = time.perf_counter()
        for path in (folder / "frames").rglob("*.jpg"):
            read_ultrasound(path)
        decoded = time.perf_counter()
        assert view_dataset(site, stored_dataset(site, folder / "frames")).rows == count
        return (decoded - started) / count, (time.perf_counter() - decoded) / count


def main() -> None:
    costs = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            decoding, importing = seconds_a_row(count, Path(folder))
        costs.append(importing)
        print(f"{count:6,} frames: {1000 * importing:5.1f} ms each, {importing / decoding:.1f} times decoding alone")
    if costs[1] / costs[0] > MOST_RATIO:
        sys.exit(f"A row of the large data set costs over {MOST_RATIO} times as much.")


if __name__ == "__main__":
    main()
