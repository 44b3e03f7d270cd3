import json
from collections import Counter

import cv2
from typer.testing import CliRunner

from isthmus.app.datasets import creation
from isthmus.app.datasets.reading import open_dataset, picture_url
from isthmus.cli.datasets import datasets as commands
from isthmus.models.training.dataset import read_dataset
from tests.models.inputs.samples import dicom, encoded
from tests.support.databases import on_both_databases
from tests.support.datasets import DATASETS, frames, texture, written, zipped


def noted(admin, dataset):
    rows = admin.get(f"{DATASETS}/{dataset['id']}/rows", params={"noted": True}).json()["rows"]
    return {row["line"]: (row["verdict"], row["note"]) for row in rows}


def splits(dataset):
    return {case.fingerprint: (case.label, case.split) for case in dataset.cases}


def test_a_zip_and_its_folder_give_the_same_frozen_splits_by_patient(admin, site, imported, tmp_path):
    files = frames(40)
    as_excel_saves = "\ufeff" + files["labels.csv"].decode().upper().replace(",", ";").replace("\n", "\r\n")
    wrapped = {f"My set/{name}": content for name, content in files.items() if name != "labels.csv"}
    wrapped |= {"My set/Labels.CSV": as_excel_saves.encode(), "__MACOSX/My set/._labels.csv": b"litter"}
    one, other = imported(files), imported({"set.zip": zipped(wrapped)}, "zipped")

    assert one["classes"] == other["classes"] == {name: {"train": 10, "val": 4, "test": 6} for name in one["classes"]}
    assert (one["kind"], one["patients"]) == ("ultrasound", {"train": 10, "val": 4, "test": 6})
    stored = open_dataset(site, one["id"])
    assert (stored.name, splits(stored)) == ("frames", splits(open_dataset(site, other["id"])))
    assert splits(stored).keys() == splits(read_dataset(written(tmp_path / "set", files))).keys()
    assert admin.get(picture_url(one["id"], stored.cases[0].fingerprint)).content.startswith(b"\xff\xd8")


@on_both_databases
def test_the_check_names_each_row_that_it_leaves_out_or_moves(admin, site, imported):
    files = {f"{n}.png": encoded(texture(n)) for n in range(8)}
    files |= {
        "broken.png": files["0.png"][:200],
        "copy.bmp": encoded(texture(1), "BMP"),
        "smaller.jpg": encoded(cv2.resize(texture(2), (76, 60), interpolation=cv2.INTER_AREA), "JPEG", quality=95),
        "a.dcm": dicom(texture(20), PatientID="D-1", Manufacturer="Acme", ManufacturerModelName="Echo 9"),
        "b.dcm": dicom(texture(21), PatientID="D-1"),
        "unlisted.png": b"not named by any row",
    }
    files["labels.csv"] = b"""file,label,patient,split
        0.png,benign,Ann,train
        1.png,benign,,train
        2.png,malignant,,train
        3.png,malignant,ANN,test
        copy.bmp,benign,,test
        smaller.jpg,malignant,,test
        4.png,benign,,test
        4.png,malignant,,test
        broken.png,benign,,test
        gone.png,benign,,test
        5.png,,,test
        a.dcm,benign,,val
        b.dcm,benign,,test
        6.png,benign,,test
        7.png,malignant,,test"""
    dataset = imported(files)

    found = noted(admin, dataset)
    expected = {
        5: ("kept", "Moved from test to train, where line 2"),
        6: ("duplicate", "repeats line 3"),
        7: ("kept", "Moved from test to train, where line 4"),
        8: ("conflict", "Line 9"),
        9: ("conflict", "Line 8"),
        10: ("unreadable", "damaged"),
        11: ("unreadable", "no file gone.png"),
        12: ("unreadable", "no label"),
        14: ("kept", "Moved from test to val, where line 13"),
    }
    assert found.keys() == expected.keys()
    assert all(found[line][0] == verdict and words in found[line][1] for line, (verdict, words) in expected.items())
    assert (dataset["moved"], dataset["left_out"]) == (3, {"duplicate": 1, "conflict": 2, "unreadable": 3})
    assert dataset["scanners"] == {"Acme Echo 9": 1}
    assert "No patient is named for 5 rows" in dataset["warnings"][0]
    assert [case.file.name for case in open_dataset(site, dataset["id"]).split("test")] == ["6.png", "7.png"]
    kept = {path.name for path in site.storage.root.rglob("*")}
    assert kept.isdisjoint({"unlisted.png", "broken.png", "copy.bmp"})


def test_a_table_of_lab_values_keeps_the_meaning_of_its_numbers(site, imported):
    table = "ID;Label;TSH (mIU/L);Tg (ng/mL)\n1;benign;2,5;1.250\n2;malignant;0,4;30\n3;benign;high 5;\n"
    dataset = imported({"Export 2026.csv": table.encode()})
    assert (dataset["kind"], dataset["left_out"]) == ("labs", {"unreadable": 1})
    first = open_dataset(site, dataset["id"]).cases[0]
    assert (first.patient, first.labs().number("tsh"), first.labs().number("tg")) == ("1", 2.5, 1250)


def test_a_data_set_that_fails_says_why_and_keeps_no_file(admin, site, imported):
    for number, (files, cause) in enumerate(
        [
            ({"a.zip": zipped({"../outside.png": b"x"})}, "leads outside"),
            ({"a.zip": zipped(frames(2))[:-30]}, "damaged"),
            ({"a.png": b"x"}, "no labels.csv"),
            ({"labels.csv": "file,label\nä.png,benign".encode("cp1252")}, "UTF-8"),
            ({"labels.csv": b"file,label\na.png,benign", "a.png": b"text"}, "None of its rows"),
        ]
    ):
        dataset = imported(files, f"set {number}")
        assert (dataset["state"], dataset["job"]["state"]) == ("failed", "failed")
        assert cause in dataset["error"]
        assert admin.post(f"{DATASETS}/{dataset['id']}/export").status_code == 409
    assert not [path for path in site.storage.root.rglob("*") if path.suffix in (".png", ".zip")]


def test_bad_requests_are_refused_and_a_data_set_in_use_is_not_deleted(admin, site, checked, monkeypatch):
    def send(name, *paths):
        return admin.post(DATASETS, params={"name": name}, files=[("files", (path, b"x")) for path in paths])

    waiting = admin.post(DATASETS, params={"name": "Frames"}, files=[("files", each) for each in frames(4).items()])
    url = f"{DATASETS}/{waiting.json()['id']}"
    monkeypatch.setattr(creation, "MAX_DATASET_FILES", 2)
    replies = [send("frames", "a"), send("12", "a"), send("b", "../a"), send("b", "a", "a"), send("b", "a", "b", "c")]
    assert [reply.status_code for reply in [*replies, admin.delete(url)]] == [409, 422, 422, 422, 413, 409]
    checked(waiting)
    assert [admin.delete(url).status_code, admin.get(url).status_code] == [204, 404]
    assert not [*(site.storage.root / "datasets").iterdir(), *site.storage.incoming.iterdir()]


def test_the_commands_import_export_and_delete(site, tmp_path, monkeypatch):
    monkeypatch.setenv("ISTHMUS_DATA_DIR", str(site.storage.root))
    monkeypatch.setattr("os.nice", lambda increment: 0)

    def run(*words, exit_code=0):
        result = CliRunner().invoke(commands, list(map(str, words)))
        assert result.exit_code == exit_code, result.output
        return result

    files = {f"{('benign', 'malignant')[n % 2]}/{n}.png": encoded(texture(n)) for n in range(14)}
    assert "14 rows kept" in run("import", written(tmp_path / "by-class", files)).stdout
    assert json.loads(run("show", "by-class", "--json").stdout)["classes"]["benign"] == {
        "train": 4,
        "val": 1,
        "test": 2,
    }
    number = run("sheets", "by-class", tmp_path / "sheets").stdout.split()[-1]
    assert Counter(path.suffix for path in (tmp_path / "sheets").iterdir()) == {".jpg": 2, ".csv": 1}
    run("export", "by-class", tmp_path / "out.zip", "--reviewed", number, "--leave-out", 3)
    assert "13 rows kept" in run("import", tmp_path / "out.zip").stdout
    assert "No case has both" in run("build", "own", exit_code=1).stderr
    run("delete", "by-class")
    assert [each["name"] for each in json.loads(run("list", "--json").stdout)] == ["own", "out"]
