import io
from contextlib import contextmanager

import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, evt

from tests.support.cases import picture
from tests.support.exports import (
    DELIVERIES,
    DESTINATIONS,
    add_destination,
    deliveries,
    described_exam,
    node,
    scanned,
    send_due,
    signed_exam,
)
from tests.support.patients import refile
from tests.support.peers import LOOPBACK, Orthanc
from tests.support.reports import add_addendum, report_of, sign, words_in


@pytest.fixture(scope="module")
def pacs(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("pacs")) as running:
        yield running


@contextmanager
def archive(*answers, classes=(uid.ComprehensiveSRStorage, uid.EncapsulatedPDFStorage)):
    """An old one, which knows implicit VR alone. It gives these answers first, and then stores."""
    waiting, stored = list(answers), []

    def store(event):
        if not waiting:
            stored.append(event.dataset)
        elif waiting[0] == "abort":
            event.assoc.abort()
        return waiting.pop(0) if waiting else 0xB000

    entity = AE("OLD")
    for each in classes:
        entity.add_supported_context(each, uid.ImplicitVRLittleEndian)
    server = entity.start_server((LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    try:
        yield server.server_address[1], stored
    finally:
        server.shutdown()


def outcome_of_test(admin, destination):
    return admin.post(f"{DESTINATIONS}/{destination['id']}/test").json()


def test_orthanc_files_every_edition_with_the_images_and_a_repeat_adds_nothing(desk, admin, site, pacs):
    study = pacs.add(scanned())
    assert outcome_of_test(admin, add_destination(admin, node(pacs.port)))["ok"]
    case = signed_exam(desk)
    add_addendum(desk, report_of(desk, case), "Seen again.").raise_for_status()
    signed_exam(desk, picture())
    send_due(site)
    admin.post(f"{DELIVERIES}/{deliveries(admin)[0]['id']}/retry").raise_for_status()
    send_due(site)

    assert [each["state"] for each in deliveries(admin)] == ["sent", "sent", "dropped"]
    held = [dcmread(io.BytesIO(each)) for each in pacs.files(study)]
    assert sorted(each.Modality for each in held) == ["DOC", "DOC", "OT", "SR", "SR", "US"]
    documents = sorted((each for each in held if each.Modality == "DOC"), key=lambda each: each.InstanceNumber)
    assert ["Seen again." in words_in(each.EncapsulatedDocument) for each in documents] == [False, True]


def test_the_connection_test_names_the_fault(admin, pacs):
    assert "rejected" in outcome_of_test(admin, add_destination(admin, node(pacs.port, "OTHER"), "Title"))["detail"]
    with archive() as (port, _):
        picky = add_destination(admin, node(port, "OLD"), "Picky")
        assert "does not accept: Key images." in outcome_of_test(admin, picky)["detail"]
    assert "No DICOM node answers" in outcome_of_test(admin, picky)["detail"]


def test_a_refusal_or_a_broken_association_is_tried_again(desk, admin, site):
    with archive(0xA700, "abort") as (port, stored):
        add_destination(admin, node(port, "OLD", objects=["sr"]))
        signed_exam(desk)
        for reason in ("status A700: it is out of resources", "broke off"):
            send_due(site)
            assert reason in deliveries(admin, state="failing")[0]["error"]
            admin.post(f"{DELIVERIES}/retry")
        send_due(site)
    assert (deliveries(admin)[0]["state"], [each.PreliminaryFlag for each in stored]) == ("sent", ["FINAL"])


def test_a_draft_goes_under_the_patient_that_it_is_filed_under(desk, admin, site):
    with archive() as (port, stored):
        add_destination(admin, node(port, "OLD", objects=["sr"]), preliminary=True)
        moved, nameless = described_exam(desk), described_exam(desk, scanned(2))
        refile(desk, moved, identifier="B-200").raise_for_status()
        refile(desk, nameless, name="Someone Else").raise_for_status()
        sign(desk, report_of(desk, nameless)).raise_for_status()
        send_due(site)
    assert [(each.PatientID, each.PreliminaryFlag) for each in stored] == [("B-200", "PRELIMINARY")]
    assert "no patient ID" in deliveries(admin, state="failed")[0]["error"]
