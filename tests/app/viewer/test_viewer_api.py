"""Corrections, earlier results and further pictures, through REST with a real worker and the shipped model."""

import io

import numpy as np
import pytest
from PIL import Image

from isthmus.app.cases.tables import Case
from tests.models.inputs.samples import dicom, region, scan
from tests.support.cases import CASES
from tests.support.databases import on_both_databases

BOX, FAR = [120, 90, 200, 150], [20, 200, 70, 240]


class File:
    """The only input of a new case."""

    def __init__(self, client, content):
        self.client = client
        self.case = client.post(CASES, params={"wait": 90}, files={"files": ("a", content)}).json()
        self.url = f"{CASES}/{self.case['id']}/inputs/{self.case['inputs'][0]['id']}"

    @property
    def result(self):
        return self.case["results"][0]

    def exam(self):
        return self.client.get(f"/api/v1/exams/{self.case['id']}").json()

    def send(self, method, what, body=None, *, revision=None, **more):
        url = self.url if what == "runs" else self.url.replace("/cases/", "/exams/")
        query = {"wait": 90, "revision": self.exam()["revision"] if revision is None else revision}
        reply = self.client.request(method, f"{url}/{what}", params=query, json=body, **more)
        if reply.status_code == 202:
            self.case = reply.json()
        return reply

    def only(self, box):
        removed = [{"frame": each["frame"], "box": each["box"]} for each in self.result["nodules"]]
        self.send("POST", "runs", {"boxes": [{"box": box}], "removed": removed}).raise_for_status()

    def picture(self, path):
        return self.client.get(f"{CASES}/{self.case['id']}/results/{self.case['inputs'][0]['result_id']}/{path}")


@pytest.fixture
def physician(client, bearer):
    client.headers.update(bearer("physician"))
    return client


@pytest.fixture
def still(physician):
    return File(physician, dicom(scan()))


def test_a_box_gives_a_new_result_and_its_nodule_follows_it(still):
    first = still.result
    still.only(BOX)
    assert "finder's own boxes" in still.result["caveat"]
    assert still.result["votes"].keys() == {"finder", "close-up"}
    # Whether a nodule was proposed depends on what the model found.
    still.client.delete(f"/api/v1/exams/{still.case['id']}/nodules/1?revision={still.exam()['revision']}")
    view = {"result_id": still.case["inputs"][0]["result_id"], "finding": 1}
    still.client.post(
        f"/api/v1/exams/{still.case['id']}/nodules?revision={still.exam()['revision']}", json={"view": view}
    ).raise_for_status()

    still.send("POST", "boxes", {"was": BOX, "box": FAR}).raise_for_status()
    [nodule] = still.exam()["nodules"]
    assert [(each["picture"]["box"], each["picture"]["drawn"]) for each in nodule["views"]] == [(FAR, True)]
    assert "finder's own boxes" in nodule["opinion_note"]

    still.send("POST", "boxes", {"was": FAR}).raise_for_status()
    assert (still.result["p_malignant"], still.exam()["nodules"][0]["views"]) == (None, [])

    still.send("DELETE", "boxes").raise_for_status()
    runs = still.client.get(f"{still.url}/runs").json()
    assert [[each["box"] for each in run["result"]["nodules"]] for run in runs[1:4]] == [[BOX], [FAR], []]
    assert runs[0]["result"] == runs[4]["result"] == first


def test_bad_boxes_are_refused_with_their_cause(still):
    height, width = scan().shape
    for body, cause in [
        ({"box": [10, 10, 14, 60]}, "too small"),
        ({"box": [90, 90, 10, 10]}, "too small"),
        ({"box": [-5, 10, 60, 60]}, "past the picture"),
        ({"box": [10, 10, 10**30, height]}, f"{width} × {height}"),
        ({"box": BOX, "frame": 1}, "no frame 1"),
        ({"box": [1.5, 2, 30, 40]}, "integer"),
        ({"box": [1, 2, 30]}, "box"),
        ({"was": FAR}, "no finding"),
        ({}, "Give `box`"),
    ]:
        reply = still.send("POST", "boxes", body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    assert "twice" in still.send("POST", "runs", {"boxes": [{"box": BOX}] * 2}).json()["detail"]
    assert "too small" in still.send("POST", "runs", {"boxes": [{"box": [1, 1, 2, 2]}]}).json()["detail"]
    assert len(still.client.get(f"{still.url}/runs").json()) == 1


def test_a_correction_is_a_physicians_edit_of_an_unsigned_case(site, client, bearer):
    client.headers.update(own := bearer("client"))
    file = File(client, dicom(scan()))
    assert file.send("POST", "runs", {"boxes": []}).status_code == 403
    assert file.send("POST", "boxes", {"box": BOX}).status_code == 403

    client.headers.update(bearer("physician"))
    assert client.post(f"{file.url}/runs", json={"boxes": []}).status_code == 422
    assert file.send("POST", "boxes", {"box": BOX}, revision=0).status_code == 202
    assert file.send("POST", "boxes", {"box": FAR}, revision=0).status_code == 409
    again = client.post(f"{file.url}/runs?wait=90", headers=own).json()
    assert BOX in [each["box"] for each in again["results"][0]["nodules"]]

    with site.database.write() as session:
        session.get(Case, file.case["id"]).state = "signed"
    assert file.send("POST", "boxes", {"box": FAR}).status_code == 409
    file.case = again
    assert Image.open(io.BytesIO(file.picture("heat-maps/0").content)).size == scan().shape[::-1]


def test_a_refused_file_takes_a_scale_but_no_box(physician):
    child = File(physician, dicom(scan(), PatientAge="009Y"))

    reply = child.send("POST", "boxes", {"box": BOX})

    assert (reply.status_code, child.result["reason"] in reply.json()["detail"]) == (422, True)
    child.send("PUT", "scale", {"start": [5, 0], "end": [5, 100], "mm": 10}).raise_for_status()
    assert (child.result["status"], child.result["mm_per_pixel"]) == ("refused", [0.1, 0.1])


def test_a_ruler_gives_the_scale_of_pixels_that_are_not_square(physician):
    file = File(physician, dicom(scan(), PixelAspectRatio=[5, 4]))
    file.only(BOX)
    assert "30 pixels" in file.send("PUT", "scale", {"start": [5, 0], "end": [5, 9], "mm": 1}).json()["detail"]
    assert "millimetres" in file.send("PUT", "scale", {"start": [5, 0], "end": [5, 500], "mm": 2}).json()["detail"]

    file.send("PUT", "scale", {"start": [5, 20], "end": [5, 220], "mm": 25}).raise_for_status()

    assert file.result["mm_per_pixel"] == pytest.approx([0.1, 0.125])
    assert file.result["nodules"][0]["size_mm"] == pytest.approx([8, 7.5])
    assert file.result["scale_by_physician"]
    file.send("DELETE", "scale").raise_for_status()
    assert (file.result["mm_per_pixel"], file.result["nodules"][0]["size_mm"]) == (None, None)


def test_a_files_own_scale_cannot_be_replaced(physician):
    height, width = scan().shape
    file = File(physician, dicom(scan(), SequenceOfUltrasoundRegions=[region(0, 0, width - 1, height - 1)]))

    reply = file.send("PUT", "scale", {"start": [5, 0], "end": [5, 100], "mm": 20})

    assert (reply.status_code, "its own scale" in reply.json()["detail"]) == (422, True)


@on_both_databases
def test_every_frame_of_a_loop_can_be_seen_and_drawn_on(physician, bearer):
    frames = np.stack([scan()] * 40)
    frames[:, :16, :16] = 5 * np.arange(40)[:, None, None]
    loop = File(physician, dicom(frames))
    before = loop.case

    shades = [Image.open(io.BytesIO(loop.picture(f"frames/{index}").content)).getpixel((4, 4)) for index in range(40)]

    assert shades == pytest.approx(range(0, 200, 5), abs=1)
    assert loop.picture("frames/40").status_code == loop.picture("heat-maps/1").status_code == 404
    assert physician.get(f"{CASES}/{before['id']}").json() == before
    loop.send("POST", "boxes", {"frame": 3, "box": FAR}).raise_for_status()
    assert [(each["frame"], each["box"]) for each in loop.result["nodules"] if each["drawn"]] == [(3, FAR)]
    physician.headers.update(bearer("client"))
    assert loop.picture("frames/1").status_code == 404
