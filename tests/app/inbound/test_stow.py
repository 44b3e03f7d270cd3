import errno
import os
from xml.etree import ElementTree

import pytest
from pydicom import Dataset, uid

from isthmus.app.api import dicomweb
from isthmus.app.inbound import receiving
from isthmus.models.inputs.dicom import MANUFACTURER
from tests.support.cases import CASES, picture, stored_files
from tests.support.studies import MULTIPART, STOW, STUDIES, STUDY_UID, body_of, image, send_case, stow, studies

CT = {"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}


def test_the_response_is_a_data_set_that_names_what_was_and_was_not_taken(desk):
    reply = stow(desk, image(1), image(2, **CT), picture())

    assert (reply.status_code, reply.headers["content-type"]) == (202, "application/dicom+json")
    response = Dataset.from_json(reply.text)
    [taken], [failed], [other] = response.ReferencedSOPSequence, response.FailedSOPSequence, response[0x0008119A]
    assert (taken.ReferencedSOPClassUID, taken.ReferencedSOPInstanceUID) == (
        uid.UltrasoundImageStorage,
        f"{STUDY_UID}.1.1",
    )
    assert (failed.ReferencedSOPInstanceUID, failed.FailureReason) == (f"{STUDY_UID}.1.2", 0x0122)
    assert (other.FailureReason, other.ErrorComment) == (0xC000, "This is no DICOM file")
    assert desk.get(reply.headers["location"]).json()["images"] == 1


def test_the_response_is_xml_on_request(desk):
    reply = stow(desk, image(1), headers={"Accept": "application/dicom+xml"})

    path = "*[@tag='00081199']/{*}Item/*[@tag='00081155']/{*}Value"
    assert ElementTree.fromstring(reply.content).findtext(path) == f"{STUDY_UID}.1.1"


def test_what_is_refused_leaves_nothing_behind(desk, site):
    whole = image(1)
    refused = {
        "another modality": (image(1, **CT), 409, 0x0122),
        "deflated": (image(1, syntax=uid.DeflatedExplicitVRLittleEndian), 409, 0xC122),
        "no study UID": (image(1, StudyInstanceUID=""), 409, 0xA900),
        "cut before its pixels": (whole[: whole.index(b"\xe0\x7f\x10\x00")], 409, 0xA900),
        "cut in its header": (whole[:400], 409, 0xA900),
        "empty": (b"", 400, 0xC000),
    }
    for what, (content, status, reason) in refused.items():
        reply = stow(desk, content)
        response = Dataset.from_json(reply.text)
        [item] = response.get("FailedSOPSequence") or response[0x0008119A]
        assert (reply.status_code, item.FailureReason) == (status, reason), what

    assert stow(desk, whole, url=f"{STOW}/1.2.3").status_code == 409
    assert stored_files(site.storage.root) == []
    assert stow(desk, whole, url=f"{STOW}/{STUDY_UID}").status_code == 200


def test_a_malformed_or_oversized_request_stores_none_of_its_parts(desk, site, monkeypatch):
    monkeypatch.setattr(dicomweb, "MAX_FILES", 2)
    two = body_of(image(1), image(2))

    def status(content, content_type=MULTIPART["Content-Type"], **headers):
        return desk.post(STOW, content=content, headers={"Content-Type": content_type, **headers}).status_code

    assert status(two[:-40]) == status(b"--next-part--\r\n") == status(two, "multipart/related") == 400
    assert status(two, "application/dicom") == 415
    assert status(two, 'multipart/related; type="application/dicom+json"; boundary=next-part') == 415
    assert status(body_of(image(1), image(2), image(3))) == status(two, **{"Content-Length": str(2**40)}) == 413
    assert status(two, Authorization="") == 401
    assert stored_files(site.storage.root) == []


def test_bodies_as_real_clients_write_them_are_taken(desk):
    forms = [
        ('Multipart/Related; Type=application/dicom; Boundary="next-part"', body_of(image(1))),
        ("multipart/related;boundary=next-part", b"\r\n" + body_of(image(2))[:-2]),
        (MULTIPART["Content-Type"], b"A preamble.\r\n" + body_of(image(3)) + b"An epilogue."),
        (MULTIPART["Content-Type"], iter(bytes([each]) for each in body_of(image(4, bare=True)))),
    ]
    for content_type, content in forms:
        assert desk.post(STOW, content=content, headers={"Content-Type": content_type}).status_code == 200, content_type

    assert [each["images"] for each in studies(desk)] == [4]


def test_our_own_objects_and_documents_are_acknowledged_and_start_nothing(desk, site):
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage}

    reply = stow(
        desk,
        image(1, **capture, Manufacturer=MANUFACTURER),
        image(2, **capture, Modality="DOC"),
        image(3, SOPClassUID=uid.ComprehensiveSRStorage, Modality="SR"),
        image(4, SOPClassUID=uid.EncapsulatedPDFStorage, Modality="DOC"),
    )

    assert (reply.status_code, len(reply.json()["00081199"]["Value"])) == (200, 4)
    assert (studies(desk), stored_files(site.storage.root)) == ([], [])


def test_a_client_neither_joins_nor_sees_the_study_of_another(desk, bearer):
    one, other = bearer(), bearer()
    first = send_case(desk, image(1), headers=one)

    second = send_case(desk, image(1), image(2), headers=other)

    assert (len(second["inputs"]), len(desk.get(f"{CASES}/{first['id']}").json()["inputs"])) == (2, 1)
    assert [each["case_id"] for each in studies(desk, headers=other)] == [second["id"]]
    for method, path in (("GET", CASES + "/{}"), ("GET", STUDIES + "/{}"), ("POST", STUDIES + "/{}/completion")):
        assert desk.request(method, path.format(first["id"]), headers=other).status_code == 404
    page = desk.get(STUDIES, params={"limit": 1}).json()
    rest = desk.get(STUDIES, params={"limit": 1, "cursor": page["next_cursor"]}).json()
    assert [each["id"] for each in page["studies"] + rest["studies"]] == [second["id"], first["id"]]
    assert rest["next_cursor"] is None


def test_a_study_past_its_limit_refuses_further_images(desk, monkeypatch):
    monkeypatch.setattr(receiving, "MAX_INSTANCES", 1)

    [failed] = Dataset.from_json(stow(desk, image(1), image(2)).text).FailedSOPSequence

    assert failed.FailureReason == 0xA700


def test_nothing_is_acknowledged_that_could_not_be_flushed(desk, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(OSError, match="No space"):
        stow(desk, image(1))
    assert studies(desk) == []
