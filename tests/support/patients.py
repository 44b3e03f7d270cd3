"""Made-up patients and their exams, through REST."""

import json

import numpy as np

from isthmus.app.exams.editing import editing
from isthmus.app.worklist.states import mark_signed
from tests.models.inputs.samples import dicom
from tests.support.cases import CASES, PHYSICIAN

EXAMS = "/api/v1/exams"
ANNA = {"PatientID": "A-100", "PatientName": "Example^Anna", "PatientBirthDate": "19700501", "PatientSex": "F"}
BEN = {"PatientID": "B-200", "PatientName": "Sample^Ben", "PatientBirthDate": "19650907", "PatientSex": "M"}
TR4 = {"composition": "solid", "echogenicity": "hypoechoic", "shape": "wider_than_tall", "margin": "smooth", "foci": []}


def header(**tags):
    """A DICOM file whose picture does not matter."""
    return dicom(np.zeros((8, 8), np.uint8), **{"SpecificCharacterSet": "ISO_IR 192", **tags})


def upload(client, *contents, patient=None, wait=0, **fields):
    files = [("files", (f"file-{place}", content)) for place, content in enumerate(contents)]
    data = {key: json.dumps(value) for key, value in {"patient": patient, **fields}.items() if value}
    reply = client.post(CASES, params={"wait": wait}, files=files, data=data)
    assert reply.status_code == 201, reply.text
    return reply.json()


def revision_of(client, case):
    return client.get(f"{EXAMS}/{case['id']}").json()["revision"]


def change(client, method, case, path, body=None):
    url = f"{EXAMS}/{case['id']}/{path}"
    return client.request(method, url, params={"revision": revision_of(client, case)}, json=body)


def refile(client, case, **fields):
    return change(client, "PUT", case, "filing", fields)


def add_nodule(client, case, *mm, side="right", descriptors=TR4, confirm=True):
    number = change(client, "POST", case, "nodules").json()["nodules"][-1]["number"]
    describe_nodule(client, case, number, *mm, side=side, descriptors=descriptors, confirm=confirm)


def describe_nodule(client, case, number, *mm, side="right", descriptors=TR4, confirm=True):
    fields = dict(zip(("length_mm", "width_mm", "depth_mm"), mm, strict=False))
    fields |= {"side": side, "descriptors": descriptors, "confirmed_mm": max(mm) if confirm else None}
    change(client, "PATCH", case, f"nodules/{number}", fields).raise_for_status()


def link(client, case, earlier, number=1, earlier_number=1):
    return change(client, "PUT", case, f"nodules/{number}/link", {"case_id": earlier["id"], "number": earlier_number})


def sign(client, case):
    site = client.app.state.service
    with editing(site, PHYSICIAN, case["id"], revision_of(client, case)) as edit:
        mark_signed(site, edit.session, PHYSICIAN, edit.case)


def search(client, text, **more):
    reply = client.post("/api/v1/worklist/search", json={"text": text, **more})
    assert reply.status_code == 200, reply.text
    return [case["id"] for case in reply.json()["cases"]]
