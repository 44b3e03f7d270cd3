"""Strips a data set for its export."""

import tempfile
from pathlib import Path
from typing import Any

from isthmus.app.datasets.exports import write_export
from isthmus.worker.chore_runner import Work


def run(work: Work) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(dir=work.folder) as scratch:
        write_export(work.site, work.arguments["dataset_id"], Path(scratch), work.report)
    return {"dataset_id": work.arguments["dataset_id"]}
