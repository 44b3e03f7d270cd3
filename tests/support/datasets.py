"""Small data sets, and ways to store one with no worker."""

import io
import zipfile
from contextlib import closing

import cv2
import numpy as np

from isthmus.app.chores import queue
from isthmus.app.datasets.creation import DatasetUpload, import_dataset
from isthmus.app.datasets.plans import ImportPlan
from isthmus.app.site import Site
from tests.models.inputs.samples import encoded
from tests.support.workers import run_chores

DATASETS = "/api/v1/admin/datasets"


def texture(seed, size=(64, 80)):
    """Passes for a scan, and is like no other."""
    noise = np.random.default_rng(seed).integers(40, 220, (size[0] // 4, size[1] // 4), np.uint8)
    return cv2.resize(noise, size[::-1], interpolation=cv2.INTER_LINEAR)


def frames(count):
    """Files by name: two frames for each patient, of whom every other has a cancer."""
    rows = [f"images/{n}.png,{('benign', 'malignant')[n // 2 % 2]},P-{n // 2}" for n in range(count)]
    pictures = {f"images/{n}.png": encoded(texture(n)) for n in range(count)}
    return {"labels.csv": "\n".join(["file,label,patient", *rows, ""]).encode(), **pictures}


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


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
