import hashlib
import io
import threading
import zipfile

import pytest
from PIL import Image
from sqlalchemy import select

from isthmus.app.api import cases, multipart
from isthmus.app.cases import uploads
from isthmus.app.cases.tables import StoredResult
from isthmus.app.registry.versions import active_bundles
from tests.support.cases import CASES, picture, post_case, stored_files
from tests.support.databases import on_both_databases

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'


def assert_problem(reply, status, words):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["status"] == status
    assert words in reply.json()["detail"]


@on_both_databases
def test_each_input_gets_one_result_in_upload_order_and_a_bad_file_costs_itself_alone(api):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("inner.png", picture())
    files = {
        "Müller 甲状腺.png": picture(),
        "notes.txt": b"text",
        "a.zip": archive.getvalue(),
        "empty.png": b"",
    }

    reply = api.post(CASES, params={"wait": 60}, files=[("files", each) for each in files.items()])

    case = reply.json()
    first, text, zipped, empty = case["results"]
    assert (reply.status_code, case["status"]) == (201, "done")
    assert (first["file"], first["frames"]) == ("Müller 甲状腺.png", 1)
    assert zipped["file"].endswith("inner.png")
    assert {**zipped, "file": ""} == {**first, "file": ""}
    for bad in (text, empty):
        assert (bad["status"], bad["p_malignant"], bad["nodules"]) == ("unreadable", None, [])
        assert bad["reason"]
    assert case["inputs"][0]["sha256"] == hashlib.sha256(picture()).hexdigest()
    assert api.get(reply.headers["location"]).json() == case
    [listed] = api.get(CASES).json()["cases"]
    assert (listed["input_count"], listed["outcomes"]["unreadable"]) == (4, 2)


def test_a_client_sees_only_its_own_cases_and_pictures(api, bearer):
    case = post_case(api, wait=60)
    frame = case["results"][0]["judged_frames"][0]
    picture_url = case["inputs"][0]["files_url"] + frame["picture"]
    other, physician = bearer("client"), bearer("physician")
    others_case = post_case(api, headers=other)

    assert list(Image.open(io.BytesIO(api.get(picture_url).content)).size) == frame["size"]
    for url in (f"{CASES}/{case['id']}", f"{CASES}/{case['id']}?wait=1", picture_url):
        assert api.get(url, headers=physician).status_code == 200
        assert_problem(api.get(url, headers=other), 404, "no such case")
    assert api.get(picture_url.replace(case["id"], others_case["id"]), headers=other).status_code == 404
    rerun = f"{CASES}/{others_case['id']}/inputs/{case['inputs'][0]['id']}/runs"
    assert_problem(api.post(rerun, headers=other), 404, "no such input")
    assert [each["id"] for each in api.get(CASES).json()["cases"]] == [case["id"]]
    assert len(api.get(CASES, headers=physician).json()["cases"]) == 2


def test_an_idempotency_key_belongs_to_one_caller_and_one_upload(api, bearer):
    key = {"Idempotency-Key": "exam-1"}
    first = post_case(api, headers=key)

    assert post_case(api, headers=key)["id"] == first["id"]
    assert post_case(api, headers={"Idempotency-Key": '"exam-1"'})["id"] == first["id"]
    assert post_case(api, headers={**key, **bearer()})["id"] != first["id"]
    assert_problem(api.post(CASES, files={"files": ("frame.png", b"other")}, headers=key), 422, "another upload")


def test_a_waiting_request_is_woken_by_the_job_and_holds_no_connection(api, service, monkeypatch):
    monkeypatch.setattr(cases, "RECHECK_SECONDS", 600)
    service.dispatcher.paused = True
    case = post_case(api, wait=0.05)
    assert (case["status"], case["results"]) == ("queued", [])
    connections_in_use = []

    def look_and_resume():
        connections_in_use.append(service.database.engine.pool.checkedout())
        service.dispatcher.resume()

    threading.Timer(0.5, look_and_resume).start()

    assert api.get(f"{CASES}/{case['id']}", params={"wait": 600}).json()["status"] == "done"
    assert connections_in_use == [0]


def test_a_new_run_adds_a_result_that_names_its_model_and_input(api, site):
    case = post_case(api, wait=60)
    [before] = case["inputs"]

    [after] = api.post(f"{CASES}/{case['id']}/inputs/{before['id']}/runs?wait=60").json()["inputs"]

    bundle = active_bundles(site)["nodule"]
    with site.database.read() as session:
        results = session.scalars(select(StoredResult).order_by(StoredResult.job_id)).all()
    assert [result.job_id for result in results] == [before["result_id"], after["result_id"]]
    assert results[1].input_sha256 == before["sha256"]
    assert results[1].models[bundle.manifest.version] == bundle.checksum


def test_a_large_file_arrives_byte_for_byte(api, site):
    content = bytes(range(256)) * 20_000 + b"\r\n--"
    chunks = [PART, *(content[at : at + 70_001] for at in range(0, len(content), 70_001)), b"\r\n--b--\r\n"]

    api.post(CASES, content=iter(chunks), headers=FORM)

    assert [path.read_bytes() for path in stored_files(site.storage.root)] == [content]


@pytest.mark.parametrize(
    ("request_parts", "status", "words"),
    [
        ({"json": {}}, 415, "multipart/form-data"),
        ({"files": {"file": b"x"}}, 422, "`files`"),
        ({"files": {"labs": (None, "{}")}}, 422, "no file"),
        ({"files": {"files": b"x"}, "data": {"labs": "[1]"}}, 422, "JSON object"),
        ({"files": {"files": b"x"}, "data": {"labs": '{"tsh": NaN}'}}, 422, "not a number"),
        ({"files": {"files": b"x"}, "data": {"labs": " " * 70_000}}, 413, "`labs`"),
        ({"files": {"files": b"x"}, "params": {"wait": "soon"}}, 422, "wait"),
        ({"content": PART + b"cut off", "headers": FORM}, 400, "incomplete"),
        ({"content": b"--b\r\nno header\r\n", "headers": FORM}, 400, "well-formed"),
        ({"files": [("files", b"x")] * 4}, 413, "at most 3 files"),
        ({"files": {"files": bytes(100_001)}}, 413, "MiB"),
        (
            {"content": PART, "headers": {**FORM, "Content-Length": str(multipart.MAX_BODY_BYTES + 1)}},
            413,
            "MiB",
        ),
    ],
)
def test_a_bad_upload_is_explained_and_leaves_nothing(api, site, monkeypatch, request_parts, status, words):
    monkeypatch.setattr(uploads, "MAX_FILES", 3)
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 100_000)

    assert_problem(api.post(CASES, **request_parts), status, words)
    assert stored_files(site.storage.root) == []
    assert api.get(CASES).json()["cases"] == []


@on_both_databases
def test_odd_addresses_get_problem_documents(api):
    case = post_case(api, wait=60)

    assert_problem(api.get(f"{CASES}/%00"), 404, "no such case")
    assert_problem(api.get(CASES, params={"cursor": "1-2"}), 422, "cursor")
    assert_problem(api.get(f"{CASES}/{case['id']}/results/{10**30}/files/a"), 422, "result_id")
    assert_problem(api.get(case["inputs"][0]["files_url"] + "%2e%2e"), 404, "no such picture")
    assert_problem(api.delete(CASES), 405, "Not Allowed")
