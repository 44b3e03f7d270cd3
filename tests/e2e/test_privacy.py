"""One patient's whole way through real processes, with every socket call watched."""

import json
import re
import shutil
import socket
import subprocess
import sys

from playwright.sync_api import expect

from tests.needs import need
from tests.support import reports
from tests.support.browsers import create_first_admin, strict_context
from tests.support.cases import CASES, FAULTS
from tests.support.patients import add_nodule, search
from tests.support.peers import LOOPBACK, dcmtk
from tests.support.servers import Server, eventually, free_port
from tests.support.studies import stow
from tests.support.traces import PLANTED, files_with_planted, planted_in, planted_scan

NAME, ID = "Wilhelmina Plantedsurname", PLANTED["PatientID"]


def watched(command, record):
    """At the kernel, so that it sees child processes and what libraries do in C."""
    need(shutil.which("strace"), "strace (Debian's strace)")
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    return ["strace", "-D", "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", calls, "-o", str(record), *command]


def calls_out(record):
    """Each call that names an internet address to reach: a connection, or a datagram such as a DNS query."""
    return re.findall(r"(?:connect|send\w+)\(.*AF_INET.*", record.read_text())


def test_the_watcher_sees_what_a_child_process_sends(tmp_path):
    with socket.create_server((LOOPBACK, 0)) as listener, socket.socket(type=socket.SOCK_DGRAM) as mailbox:
        mailbox.bind((LOOPBACK, 0))
        places = listener.getsockname(), mailbox.getsockname()
        script = f"""
import os, socket
if os.fork():
    os.wait()
else:
    socket.create_connection({places[0]})
    socket.socket(type=socket.SOCK_DGRAM).sendto(b"!", {places[1]})
"""
        subprocess.run(watched([sys.executable, "-c", script], tmp_path / "calls"), check=True, timeout=60)

    seen = eventually(lambda: calls_out(tmp_path / "calls")[1:] and calls_out(tmp_path / "calls"), "both calls", 10)
    assert [int(re.search(r"htons\((\d+)\)", each)[1]) for each in seen] == [port for _, port in places]


def send_by_every_door(client, folder, dicom_port):
    files = [("files", (f"{NAME} {ID} {fault}.dcm", planted_scan())) for fault in ("", "raise")]
    files += [("files", (f"{NAME}.dcm", planted_scan()[:900])), ("files", (f"{ID}.txt", NAME.encode()))]
    case = client.post(CASES, params={"wait": 90}, files=files, data={"labs": '{"tsh": "0.3 mIU/L"}'}).json()
    assert (case["patient"]["identifier"], case["inputs"][1]["status"]) == (ID, "failed")

    (folder / "instance.dcm").write_bytes(planted_scan(1))
    store = ("storescu", "-aet", "SCANNER", "-aec", "ISTHMUS", LOOPBACK, dicom_port, folder / "instance.dcm")
    assert dcmtk(*store).returncode != 0
    client.post("/api/v1/admin/senders", json={"title": "SCANNER", "address": LOOPBACK}).raise_for_status()
    assert dcmtk(*store).returncode == 0
    stow(client, planted_scan(2)).raise_for_status()
    eventually(lambda: len(search(client, NAME)) == 3, "the studies to become cases")
    return case


def sign_and_export(client, case):
    add_nodule(client, case, 12)
    reports.write(client, reports.report_of(client, case), {"impression": f"{NAME} is well."}).raise_for_status()
    reports.sign(client, reports.report_of(client, case)).raise_for_status()
    for form in ("report.pdf", "report.txt", "fhir", "sr"):
        assert client.get(f"{CASES}/{case['id']}/{form}").status_code == 200, form


def make_mistakes(client, case):
    replies = [
        client.get(f"/{NAME}"),
        client.get(f"{CASES}/{ID}", params={"name": NAME}),
        client.get(f"/api/v1/patients/{ID}", headers={"Authorization": f"Bearer {ID}"}),
        client.get(CASES, params={"cursor": ID}),
        client.post(CASES, data={"patient": json.dumps({"name": NAME, "birth_date": ID})}, files={"files": b"x"}),
        client.post(CASES, content=NAME, headers={"Content-Type": f"multipart/form-data; boundary={ID}"}),
        client.put(f"{CASES}/{case['id']}/labs", json={NAME: ID}),
        client.post("/sign-in", data={"name": NAME, "password": ID}),
        stow(client, NAME.encode()),
    ]
    assert all(reply.is_client_error for reply in replies), [reply.status_code for reply in replies]
    with socket.create_connection((LOOPBACK, client.base_url.port)) as garbled:
        garbled.sendall(f"{ID} {NAME}\r\n\r\n".encode())
        assert b" 400 " in garbled.recv(100)


def look_and_erase(page, server, case):
    create_first_admin(page, server)
    page.get_by_role("searchbox").fill(NAME)
    page.locator(f"#found a[href='/cases/{case['id']}']").click()
    page.get_by_role("region", name="Patient").get_by_role("link", name="Plantedsurname").click()
    page.get_by_role("link", name="Audit trail").click()
    expect(page.get_by_role("row").filter(has_text="SCANNER (DICOM)")).to_contain_text("Received")
    assert planted_in(page.content()) == []

    page.get_by_role("link", name="Erasure").click()
    page.get_by_role("searchbox").fill(ID)
    page.get_by_role("link", name="Erase this patient").click()
    expect(page.get_by_role("alert")).to_contain_text("3 cases and 1 signed report")
    page.get_by_label("To confirm").fill(ID)
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_text("Erased the patient and 3 cases.")).to_be_visible()


def test_a_patient_is_in_no_log_url_or_metric_and_nothing_connects_out(browser, tmp_path):
    server, dicom_port, calls = (
        Server(tmp_path, PYTHONPATH=FAULTS, ISTHMUS_QUIET_SECONDS="0.2"),
        free_port(),
        tmp_path / "calls",
    )
    server.command = watched([*server.command, "--dicom-port", str(dicom_port)], calls)
    urls = []
    with server, server.client("admin") as client, strict_context(browser, server.url) as context:
        client.event_hooks["response"] = [
            lambda reply: urls.extend(map(reply.headers.get, ("location", "content-disposition")))
        ]
        case = send_by_every_door(client, tmp_path, dicom_port)
        sign_and_export(client, case)
        make_mistakes(client, case)
        assert files_with_planted(server.data_dir)
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        look_and_erase(page, server, case)
        metrics, trail = client.get("/metrics").text, client.get("/api/v1/admin/audit.csv").text
        assert files_with_planted(server.data_dir) == set()

    log = server.output()
    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert any(each.get("error", "").startswith("ValueError at") for each in entries)
    assert any((each.get("route"), each.get("status")) == (CASES, 201) for each in entries)
    assert 'isthmus_recent_jobs{lane="quick"' in metrics
    assert "Create token" in trail
    assert planted_in(" ".join([log, metrics, trail, *asked, *filter(None, urls)])) == []
    assert f"htons({dicom_port})" in calls.read_text()  # Its `bind`: the watcher was on this server.
    assert calls_out(calls) == []
