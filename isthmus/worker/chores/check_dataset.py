"""Reads a new data set, from its upload or from the site's cases."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from isthmus.app.datasets.building import from_cases
from isthmus.app.datasets.erasure import give_up
from isthmus.app.datasets.folders import UPLOAD, home_of
from isthmus.app.datasets.reading import find_dataset
from isthmus.app.datasets.storing import Material, store
from isthmus.app.datasets.tables import StoredDataset
from isthmus.app.datasets.trees import unpacked
from isthmus.app.problems import Problem
from isthmus.models.training.curation.checking import kind_of
from isthmus.models.training.curation.freezing import Splitting
from isthmus.models.training.dataset import DatasetError, read_listing
from isthmus.worker.chore_runner import Work


def _material(work: Work, dataset: StoredDataset, scratch: Path) -> Material:
    if dataset.built_for:
        return from_cases(work.site, dataset.name, dataset.built_for, scratch, work.report)
    work.report("unpack", 0)
    listing = replace(read_listing(unpacked(home_of(work.site, dataset.id) / UPLOAD, scratch)), name=dataset.name)
    splitting: Splitting = "draw" if work.arguments["plan"]["redraw"] else "keep"
    return Material(listing=listing, kind=kind_of(listing, scratch), splitting=splitting)


def run(work: Work) -> dict[str, Any]:
    dataset = find_dataset(work.site, work.arguments["dataset_id"])
    test_share = work.arguments["plan"]["test_percent"] / 100
    if dataset.state == "checking":
        try:
            with tempfile.TemporaryDirectory(dir=work.folder) as scratch:
                material = _material(work, dataset, Path(scratch))
                store(work.site, dataset.id, material, test_share, Path(scratch), work.report)
        except DatasetError as error:
            give_up(work.site, dataset.id, str(error))
    if find_dataset(work.site, dataset.id).state == "failed":
        # The cause may name a patient's file, so it stays with the data set.
        raise Problem(422, "The data set did not pass its check. Its page says why.")
    return {"dataset_id": dataset.id}
