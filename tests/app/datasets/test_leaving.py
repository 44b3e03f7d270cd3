"""The two ways out of a data set: an export and an erasure."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from isthmus.app.chores import queue
from isthmus.app.datasets.erasure import erase_from_datasets
from isthmus.app.datasets.exports import write_export
from isthmus.app.datasets.reading import find_dataset, open_dataset
from isthmus.app.problems import Problem
from tests.models.inputs.samples import dicom, encoded, on_screen
from tests.support.databases import on_both_databases
from tests.support.datasets import DATASETS, begin_import, frames, texture, written
from tests.support.patients import ANNA, upload
from tests.support.workers import run_chores


def prepared(admin, site, dataset):
    url = f"{DATASETS}/{dataset['id']}/export"
    assert admin.post(url).status_code == 202
    run_chores(site)
    return url, admin.get(url).json()


def contents(site):
    return {path.read_bytes() for path in (site.storage.root / "datasets").rglob("*") if path.is_file()}


def test_an_export_drops_tags_names_and_screen_and_waits_for_its_review(admin, site, imported):
    files = {f"Example Anna {n}.dcm": dicom(on_screen(texture(n, (200, 240))), **ANNA) for n in range(3)}
    rows = [f"{name},=cmd,Mrs Example" for name in [*files, "blank.png"]]
    files |= {"blank.png": encoded(np.zeros((64, 64), np.uint8))}
    dataset = imported(files | {"labels.csv": "\n".join(["file,label,comment", *rows]).encode()})
    url, first = prepared(admin, site, dataset)
    assert admin.get(f"{url}.zip").status_code == 409
    assert (len(first["items"]), first["sheets"], list(first["skipped"].values())) == (3, 1, [1])
    assert [admin.get(f"{url}/sheets/{sheet}").status_code for sheet in (1, 2)] == [200, 404]
    assert admin.put(f"{url}/review", json={"export_id": first["id"]}).status_code == 204

    _, second = prepared(admin, site, dataset)
    reviews = [{"export_id": first["id"]}, *({"export_id": second["id"], "leave_out": [n]} for n in (4, 2))]
    assert admin.get(f"{url}.zip").status_code == 409
    assert [admin.put(f"{url}/review", json=each).status_code for each in reviews] == [409, 422, 204]
    content = admin.get(f"{url}.zip").content
    assert not any(text.encode() in content for text in ("Example", "A-100", "19700501", ",=cmd"))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert archive.namelist() == ["labels.csv", "about.json", "files/1/scan.png", "files/3/scan.png"]
        assert archive.read("labels.csv").count(b",p1") == 2
        assert Image.open(archive.open("files/1/scan.png")).size == pytest.approx((240, 200), abs=8)


@on_both_databases
def test_an_erasure_takes_a_patients_rows_files_and_the_export(admin, site, imported):
    files = frames(12) | {"d.dcm": dicom(texture(50), PatientID="p-1")}
    files["labels.csv"] += b"d.dcm,benign,study 9\nmissing.png,benign,P-1\n"
    dataset = imported(files)
    before = {case.fingerprint: case.split for case in open_dataset(site, dataset["id"]).cases}
    url, _ = prepared(admin, site, dataset)
    own_case = upload(admin, files["images/7.png"])

    assert erase_from_datasets(site, case_ids=[own_case["id"]]) == 0
    assert erase_from_datasets(site, case_ids=[own_case["id"]], identifiers=["P-1"]) == 5
    assert erase_from_datasets(site, identifiers=["P-1"]) == 0
    after = {case.fingerprint: case.split for case in open_dataset(site, dataset["id"]).cases}
    assert len(after) == 9
    assert after.items() <= before.items()
    assert contents(site).isdisjoint(files[name] for name in ("images/2.png", "images/3.png", "images/7.png", "d.dcm"))
    assert not any(b"P-1" in content for content in contents(site) if content.startswith(b"file,"))
    assert (admin.get(url).status_code, list(site.storage.root.rglob("export-*"))) == (404, [])


def test_an_erasure_reaches_what_is_not_checked_or_exported_yet(site, tmp_path):
    folder = written(tmp_path / "set", files := frames(8))
    waiting, cancelled = begin_import(site, folder, "waiting"), begin_import(site, folder, "cancelled")
    queue.cancel(site, cancelled.id)
    erase_from_datasets(site, identifiers=["P-0"])
    run_chores(site)
    dataset_id = waiting.arguments["dataset_id"]
    assert {case.patient for case in open_dataset(site, dataset_id).cases} == {"P-1", "P-2", "P-3"}
    assert "Import it again" in find_dataset(site, "cancelled").error
    assert files["images/0.png"] not in contents(site)

    def erase_at_the_last_row(stage, done, loss):
        if done > 0.8:
            erase_from_datasets(site, identifiers=["P-1"])

    with pytest.raises(Problem, match="erased from the data set meanwhile"):
        write_export(site, dataset_id, tmp_path, erase_at_the_last_row)
