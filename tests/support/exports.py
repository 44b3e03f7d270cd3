"""Exams from DICOM files, with made-up findings, and what is exported of them."""

import io
import zipfile

import numpy as np
from pydicom import dcmread

from isthmus.app.deliveries.outbox import destinations_with_work
from isthmus.app.deliveries.preliminary import queue_drafts
from isthmus.app.deliveries.sending import send_next
from tests.models.inputs.samples import dicom, encoded
from tests.support.cases import CASES
from tests.support.findings import finding, finish_next
from tests.support.patients import ANNA, describe_nodule, upload
from tests.support.peers import LOOPBACK, dicom_errors
from tests.support.reports import report_of, sign

STUDY = "1.2.826.0.1.3680043.8.498.5"
DESTINATIONS, DELIVERIES = "/api/v1/admin/destinations", "/api/v1/admin/deliveries"


def scanned(number=1, *, study=STUDY, frames=1, **tags):
    own = {"StudyInstanceUID": study, "SeriesInstanceUID": f"{study}.1", "SOPInstanceUID": f"{study}.1.{number}"}
    own |= {"StudyDate": "20250110", "AccessionNumber": "ACC-7", "SpecificCharacterSet": "ISO_IR 192"}
    return dicom(np.zeros((frames, 8, 8) if frames > 1 else (8, 8), np.uint8), **own | ANNA | tags)


def exam(desk, *files, result=None, **fields):
    """Each file comes with its findings. The case is returned once they are stored, with a grey picture."""
    site = desk.app.state.service
    case = upload(desk, *(content for content, _ in files), **fields)
    for _, findings in files:
        finish_next(site, findings, **result or {})
    case = desk.get(f"{CASES}/{case['id']}").json()
    for each in case["inputs"]:
        folder = site.storage.derived_folder(case["id"], job_id=each["result_id"], attempt=1)
        folder.mkdir(exist_ok=True)
        for name in ("0.jpg", "1.jpg"):
            (folder / name).write_bytes(encoded(np.full((500, 700), 60, np.uint8), "JPEG"))
    return case


def described_exam(desk, content=None, **fields):
    """One TR4 nodule of 16 × 12 × 9 mm on the right, at 10% by the model."""
    case = exam(desk, (content or scanned(), [finding(0.5, size_mm=(12.0, 9.0))]), **fields)
    describe_nodule(desk, case, 1, 16, 12, 9)
    return case


def export(client, case, name, **options):
    reply = client.get(f"{CASES}/{case['id']}/{name}", **options)
    assert reply.status_code == 200, reply.text
    return reply


def valid(content, folder):
    """The data set, once `dciodvfy` has found no error in it."""
    (folder / "object.dcm").write_bytes(content)
    assert dicom_errors(folder / "object.dcm") == []
    return dcmread(io.BytesIO(content))


def valid_objects(client, case, folder):
    archive = zipfile.ZipFile(io.BytesIO(export(client, case, "dicom.zip").content))
    return {name.removesuffix(".dcm"): valid(archive.read(name), folder) for name in archive.namelist()}


def add_destination(admin, target, name="PACS", **fields):
    reply = admin.post(DESTINATIONS, json={"name": name, "target": target, **fields})
    assert reply.status_code == 201, reply.text
    return reply.json()


def webhook(receiver):
    return {"kind": "webhook", "url": receiver.url}


def node(port, title="ORTHANC", **fields):
    return {"kind": "dicom", "host": LOOPBACK, "port": port, "title": title, **fields}


def signed_exam(desk, content=None):
    case = described_exam(desk, content)
    sign(desk, report_of(desk, case)).raise_for_status()
    return case


def send_due(site):
    """One round of what the server does by itself."""
    queue_drafts(site)
    for each in destinations_with_work(site):
        while send_next(site, each):
            pass


def deliveries(admin, **params):
    """Oldest first."""
    return admin.get(DELIVERIES, params=params).json()["deliveries"][::-1]
