"""The DICOM door, as DCMTK and Orthanc meet it."""

import errno
import io
import logging
import socket
import struct
import tempfile

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import get_decoder
from pynetdicom import AE

from isthmus.app.cases.uploads import Upload
from isthmus.app.inbound import senders
from isthmus.app.inbound.conformance import SYNTAXES
from isthmus.app.inbound.instances import label_of
from isthmus.app.inbound.listener import listening
from isthmus.app.problems import SetupError
from isthmus.models.inputs import dicom
from isthmus.models.inputs.dicom_frames import decode_files
from tests.models.inputs.samples import scan
from tests.support.cases import stored_files
from tests.support.peers import LOOPBACK, Orthanc, dcmtk
from tests.support.people import signed_in
from tests.support.servers import eventually
from tests.support.studies import STUDIES, STUDY_UID, image, list_sender, paths_by_input, studies

SENDERS = "/api/v1/admin/senders"


@pytest.fixture
def port(site):
    with listening(site, LOOPBACK, 0) as port:
        yield port


@pytest.fixture
def file(tmp_path):
    (tmp_path / "image.dcm").write_bytes(image(1))
    return tmp_path / "image.dcm"


def echo(port, title="SCANNER", called="ISTHMUS"):
    return dcmtk("echoscu", "-aet", title, "-aec", called, LOOPBACK, port)


def store(port, *arguments):
    return dcmtk("storescu", "-v", "-aet", "SCANNER", "-aec", "ISTHMUS", LOOPBACK, port, *arguments)


def associate(port):
    scanner = AE("SCANNER")
    scanner.add_requested_context(uid.UltrasoundImageStorage, uid.ExplicitVRLittleEndian)
    return scanner.associate(LOOPBACK, port, ae_title="ISTHMUS")


def test_nobody_is_admitted_until_an_admin_lists_them(port, desk, bearer, file):
    admin = bearer("admin")
    assert "Calling AE Title Not Recognized" in echo(port).stderr
    assert store(port, file).returncode != 0
    [rejected] = desk.get(SENDERS, headers=admin).json()["rejected"]
    assert (rejected["title"], rejected["address"], rejected["attempts"]) == ("SCANNER", LOOPBACK, 2)

    new = {"title": "SCANNER", "address": "127.0.0.0/8"}
    assert desk.post(SENDERS, json=new).status_code == 403
    listed = desk.post(SENDERS, json=new, headers=admin).json()
    assert desk.post(SENDERS, json=new, headers=admin).status_code == 409

    assert echo(port).returncode == 0
    nodes = desk.get(SENDERS, headers=admin).json()
    assert nodes["senders"][0]["last_seen_at"] and nodes["rejected"] == []
    assert "Called AE Title Not Recognized" in echo(port, called="ANY-SCP").stderr
    assert desk.delete(f"{SENDERS}/{listed['id']}", headers=admin).status_code == 204
    assert echo(port).returncode != 0


def test_both_the_title_and_the_address_must_be_listed(site):
    list_sender(site, address="192.0.2.7")

    def admitted(title, address):
        return senders.admit_sender(site, title=title, address=address, called_title="ISTHMUS")

    assert admitted("SCANNER", "192.0.2.7") and admitted("SCANNER", "::ffff:192.0.2.7")
    assert not any([admitted("SCANNER", "192.0.2.8"), admitted("scanner", "192.0.2.7"), admitted("SCANNER", "::1")])
    for number in range(senders.MOST_REJECTIONS):
        admitted(f"NODE{number}", "192.0.2.7")
    assert len(senders.list_senders(site).rejected) == senders.MOST_REJECTIONS


def test_an_admin_lists_a_rejected_sender_on_the_page(app, site):
    browser = signed_in(app, "admin")
    senders.admit_sender(site, title="<b>US", address="192.0.2.7", called_title="ISTHMUS")
    assert 'name="title" value="&lt;b&gt;US"' in browser.get("/admin/senders").text

    mistyped = browser.post("/admin/senders", data={"title": "US", "address": "scanner.example"})
    assert mistyped.status_code == 422 and "give an IP address" in mistyped.text
    browser.post("/admin/senders", data={"title": "<b>US", "address": "192.0.2.7"})

    nodes = senders.list_senders(site)
    assert ([each.title for each in nodes.senders], nodes.rejected) == (["<b>US"], [])
    browser.post(f"/admin/senders/{nodes.senders[0].id}/remove")
    assert senders.list_senders(site).senders == []


def test_when_the_list_cannot_be_read_nobody_is_admitted(port, site, monkeypatch):
    list_sender(site)
    monkeypatch.setattr(senders, "_listed", lambda *_: 1 / 0)

    assert "Rejected Transient" in echo(port).stderr


def test_a_sender_that_is_removed_can_store_no_more_on_its_open_association(port, site, file):
    sender = list_sender(site)
    association = associate(port)
    assert association.send_c_store(file).Status == 0

    senders.remove_sender(site, sender.id)

    assert association.send_c_store(file).Status == 0x0124
    association.release()


def test_each_encoding_that_dcmtk_writes_is_stored_as_sent_and_reads_back(port, site, desk, tmp_path):
    list_sender(site)
    pixels = scan()[100:164, 100:164].copy()
    encodings = [
        ("dcmconv", "+te", "-xe"),
        ("dcmconv", "+ti", "-xi"),
        ("dcmconv", "+tb", "-xb"),
        ("dcmcrle", "-q", "-xr"),
        ("dcmcjpeg", "+e1", "-xs"),
        ("dcmcjpls", "+el", "-xt"),
        ("dcmcjpeg", "+eb", "-xy"),
    ]
    sent = []
    for number, (tool, how, proposal) in enumerate(encodings, start=1):
        (tmp_path / "plain").write_bytes(image(number, pixels=pixels))
        path = tmp_path / f"{number}.dcm"
        assert dcmtk(tool, how, tmp_path / "plain", path).returncode == 0
        assert store(port, proposal, path).returncode == 0, proposal
        sent.append(label_of(path).syntax)

    [study] = studies(desk)
    desk.post(f"{STUDIES}/{study['id']}/completion")
    paths = [path for [path] in paths_by_input(site, study["id"])]
    assert [label_of(path).syntax for path in paths] == sent
    decoded = dict(decode_files({path: dicom.read_header(path) for path in paths}))
    assert all(np.array_equal(decoded[path][0], pixels) for path in paths[:-1])
    # For lossy JPEG, DCMTK also stretches the grey levels.
    assert np.corrcoef(decoded[paths[-1]][0].ravel(), pixels.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("photometric", "syntax", "proposal"),
    [
        ("MONOCHROME2", uid.JPEG2000Lossless, "-xv"),
        ("YBR_RCT", uid.JPEG2000Lossless, "-xv"),
        ("YBR_ICT", uid.JPEG2000, "-xw"),
    ],
)
def test_jpeg_2000_is_stored_and_reads_back_in_its_colours(port, site, desk, file, photometric, syntax, proposal):
    list_sender(site)
    grey, lossy, in_colour = scan()[100:164, 100:164].copy(), syntax == uid.JPEG2000, photometric != "MONOCHROME2"
    pixels = np.dstack([grey, grey // 2, grey // 4]) if in_colour else grey
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True, irreversible=lossy, mct=in_colour)
    sent = dcmread(io.BytesIO(image(1, pixels=grey)))
    sent.update({"SamplesPerPixel": 3, "PlanarConfiguration": 0} if in_colour else {})
    sent.file_meta.TransferSyntaxUID, sent.PhotometricInterpretation = syntax, photometric
    sent.add_new("PixelData", "OB", encapsulate([stream.getvalue()]))
    sent.save_as(file)

    assert store(port, proposal, file).returncode == 0

    [study] = studies(desk)
    desk.post(f"{STUDIES}/{study['id']}/completion")
    [[path]] = paths_by_input(site, study["id"])
    [(_, frames)] = decode_files({path: dicom.read_header(path)})
    assert label_of(path).syntax == syntax
    np.testing.assert_allclose(frames[0].astype(int), pixels, atol=3 * lossy)


def test_every_syntax_that_is_offered_has_a_decoder():
    assert all(get_decoder(each).is_available for each in SYNTAXES)


def test_orthanc_forwards_a_study_with_its_report_and_again(port, site, desk, tmp_path):
    with Orthanc(tmp_path / "pacs") as pacs:
        for content in (image(1), image(2), image(3, SOPClassUID=uid.ComprehensiveSRStorage, Modality="SR")):
            in_pacs = pacs.add(content)
        assert not pacs.send(in_pacs, port).is_success

        list_sender(site, pacs.title)
        assert pacs.send(in_pacs, port).is_success and pacs.send(in_pacs, port).is_success

    assert [(each["sent_by"], each["images"]) for each in studies(desk)] == [("ORTHANC", 2)]
    assert len(stored_files(site.storage.root)) == 2


def test_a_full_disk_is_answered_with_out_of_resources_and_logs_no_patient(port, site, file, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    list_sender(site)
    caplog.set_level(logging.DEBUG)
    with monkeypatch.context() as patch:
        patch.setattr(Upload, "write", full)
        assert "Refused: OutOfResources" in store(port, file).stderr

    assert stored_files(site.storage.root) == []
    assert store(port, file).returncode == 0
    assert "A700" in caplog.text and not any(each in caplog.text for each in ("Anna", "A-100", STUDY_UID))


def test_a_transfer_that_breaks_off_leaves_no_file_anywhere(port, site, file, tmp_path, monkeypatch):
    list_sender(site)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "never-used"))
    association = associate(port)
    connection, send = association.dul.socket.socket, association.dul.socket.send
    association.dimse_timeout = 0.05
    packets = []

    def send_only_the_command(packet):
        if not packets:
            packets.append(send(packet))
            eventually(lambda: len(stored_files(site.storage.root)) == 2, "the file and its lock", seconds=20)
            connection.shutdown(socket.SHUT_RDWR)

    association.dul.socket.send = send_only_the_command
    assert "Status" not in association.send_c_store(file)

    eventually(lambda: not any(site.storage.incoming.iterdir()), "the file to go", seconds=20)
    assert packets and stored_files(site.storage.root) == []


def test_a_packet_that_claims_gigabytes_ends_the_connection_at_once(port):
    with socket.create_connection((LOOPBACK, port), timeout=20) as connection:
        connection.sendall(struct.pack(">BBL", 1, 0, 2**32 - 1))

        assert connection.recv(1) == b""


def test_a_port_that_is_taken_is_explained(port, site):
    with pytest.raises(SetupError, match="--dicom-port"), listening(site, LOOPBACK, port):
        pass
