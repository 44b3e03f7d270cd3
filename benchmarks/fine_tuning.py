"""Whether `isthmus train nodule` learns a site's labels from a few hundred frames in four minutes.

python -m benchmarks.fine_tuning DATASET [--swap] [--no-boxes] [--frames 300] [--minutes 4]

It learns from frames outside the split `test` and is measured on `test`, beside the shipped model.
"""

import argparse
import csv
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.parents import shipped_parent

ISTHMUS = Path(sys.executable).with_name("isthmus")
SWAPPED = {"benign": "malignant", "malignant": "benign"}


def write_dataset(source: Path, rows: list[dict[str, str]], columns: list[str], folder: Path) -> Path:
    for name in (row[key] for row in rows for key in ("file", "mask") if key in columns and row[key]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return folder


def run(*arguments: object) -> str:
    return subprocess.run([ISTHMUS, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def measured(bundle: Path, dataset: Path) -> str:
    found = json.loads(run("evaluate", bundle, dataset, "--json"))
    return "AUC {:.3f} ({:.3f} to {:.3f}) on {} frames".format(found["auc"], *found["auc_ci"], found["n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--swap", action="store_true", help="Call benign malignant, and malignant benign.")
    parser.add_argument("--no-boxes", action="store_true")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--minutes", type=float, default=4)
    asked = parser.parse_args()
    with (asked.dataset / "labels.csv").open(newline="") as file:
        rows = [row | {"label": SWAPPED[row["label"]]} if asked.swap else row for row in csv.DictReader(file)]
    columns = ["file", "label"] if asked.no_boxes else [name for name in rows[0] if name != "split"]
    pool = [row for row in rows if row["split"] != "test"]
    chosen = random.Random(0).sample(pool, min(asked.frames, len(pool)))

    with TemporaryDirectory() as name:
        scratch = Path(name)
        site = write_dataset(asked.dataset, chosen, columns, scratch / "site")
        other = write_dataset(
            asked.dataset, [row for row in rows if row["split"] == "test"], columns, scratch / "other"
        )
        started = time.monotonic()
        run("train", "nodule", site, "--out", scratch / "bundle", "--minutes", asked.minutes)
        print(f"{len(chosen)} frames took {time.monotonic() - started:.0f} s of {60 * asked.minutes:.0f} s.")
        print("Shipped:   ", measured(shipped_parent(RECIPES["nodule"]).folder, other))
        print("Fine-tuned:", measured(scratch / "bundle", other))


if __name__ == "__main__":
    main()
