"""python -m benchmarks.features DATA_FOLDER [GROUP...]"""

import argparse
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import backup, datasets, images, labs, large_site, limits, reports, slides, starting
from benchmarks.features.table import HEAD

# Each takes the public data and a scratch folder, and yields rows.
GROUPS = {
    "start": starting.commands,
    "frames": images.frames,
    "exams": images.exams,
    "loops": images.loops,
    "mri": images.mri,
    "slides": slides.sections,
    "labs": labs.imports,
    "datasets": datasets.imports,
    "evaluation": datasets.evaluations,
    "reports": reports.exports,
    "worklist": large_site.worklist,
    "monitoring": large_site.monitoring,
    "backup": backup.round_trip,
    "limits": limits.heavy_uploads,
}
ONLY_IF_NAMED = {"demo": starting.demo, "whole-slide": slides.whole_slide}  # Minutes each.


def main() -> None:
    known = GROUPS | ONLY_IF_NAMED
    parser = argparse.ArgumentParser(usage=__doc__, epilog=f"Only if named: {', '.join(ONLY_IF_NAMED)}")
    parser.add_argument("data", type=Path, help="Holds the data set tn5000")
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    asked = parser.parse_args()
    if not (asked.data / "tn5000" / "labels.csv").is_file():
        parser.error(f"There is no tn5000/labels.csv in {asked.data}.")
    if unknown := [name for name in asked.groups if name not in known]:
        parser.error(f"There is no group {', '.join(unknown)}. Choose from {', '.join(known)}.")

    print(HEAD, flush=True)
    failed, seconds = [], {}
    for name in asked.groups:
        started = time.monotonic()
        try:
            with TemporaryDirectory() as scratch:
                for row in known[name](asked.data.resolve(), Path(scratch)):
                    print(row, flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        seconds[name] = time.monotonic() - started
    shares = ", ".join(f"{name} {each:.0f}" for name, each in seconds.items())
    print(f"\nIt took {sum(seconds.values()):.0f} s: {shares}.", file=sys.stderr)
    sys.exit(f"Failed, so their rows are incomplete: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
