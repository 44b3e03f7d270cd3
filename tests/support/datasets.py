"""Stored data sets, made with no worker."""

from contextlib import closing

from isthmus.app.chores import queue
from isthmus.app.datasets.creation import DatasetUpload, import_dataset
from isthmus.app.datasets.plans import ImportPlan
from isthmus.app.site import Site
from tests.support.workers import run_chores


def begin_import(site, folder, name="frames", **plan):
    """Of a folder or a zip. Returns its job, which no worker is told of."""
    site = Site(site.settings, site.database, site.storage)
    with closing(DatasetUpload(site)) as upload:
        upload.add(folder)
        return import_dataset(site, upload, ImportPlan(name=name, **plan), None)


def stored_dataset(site, folder, name="frames", **plan):
    """Returns the id of the checked data set."""
    job = begin_import(site, folder, name, **plan)
    run_chores(site, lanes=["chores"])
    return queue.get(site, job.id).outcome()["dataset_id"]
