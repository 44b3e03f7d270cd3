"""Made-up studies, and ways to send them."""

import numpy as np
from sqlalchemy import select

from isthmus.app.cases.tables import Input
from isthmus.app.inbound import senders
from tests.models.inputs.samples import dicom
from tests.support.cases import CASES
from tests.support.patients import ANNA

STOW, STUDIES = "/dicomweb/studies", "/api/v1/studies"
STUDY_UID = "1.2.826.0.1.3680043.8.498.77"
MULTIPART = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=next-part'}


def image(number, *, pixels=None, study=STUDY_UID, patient=ANNA, **tags):
    """An ultrasound file whose pixels, unless they are given, depend on its number alone."""
    own = {"StudyInstanceUID": study, "SOPInstanceUID": f"{study}.1.{number}", "StudyDate": "20260327"}
    own |= {"SeriesInstanceUID": f"{study}.1", "SeriesNumber": 1, "InstanceNumber": number}
    return dicom(np.full((8, 8), number % 256, np.uint8) if pixels is None else pixels, **own | patient | tags)


def body_of(*contents):
    parts = (b"--next-part\r\nContent-Type: application/dicom\r\n\r\n" + each + b"\r\n" for each in contents)
    return b"".join(parts) + b"--next-part--\r\n"


def stow(client, *contents, url=STOW, headers=None):
    return client.post(url, content=body_of(*contents), headers=MULTIPART | (headers or {}))


def studies(client, uid=STUDY_UID, **options):
    return client.post(f"{STUDIES}/search", json={"study_uid": uid}, **options).json()["studies"]


def send_case(client, *contents, headers=None, wait=0):
    """Skips the quiet period."""
    reply = stow(client, *contents, headers=headers)
    assert reply.status_code == 200, reply.text
    study = client.post(f"{reply.headers['location']}/completion", headers=headers).json()
    return client.get(f"{CASES}/{study['case_id']}", params={"wait": wait}, headers=headers).json()


def names_in(case):
    return [each["file"] for each in case["inputs"]]


def paths_by_input(site, case_id):
    with site.database.read() as session:
        inputs = session.scalars(select(Input).filter_by(case_id=case_id).order_by(Input.position))
        return [[site.storage.case_folder(case_id) / file["stored"] for file in each.files] for each in inputs]


def list_sender(site, title="SCANNER", address="127.0.0.1"):
    return senders.add_sender(site, senders.NewSender(title=title, address=address))
