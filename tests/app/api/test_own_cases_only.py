"""Every route that a client may call, tried on what another client sent."""

import pytest
from fastapi.testclient import TestClient

from isthmus.app.accounts.policy import least_role
from tests.support.cases import CASES, post_case
from tests.support.findings import finding, finish_next
from tests.support.loopback import idle_app, new_token, shared_site
from tests.support.observations import observation
from tests.support.studies import STUDIES, image, send_case, studies

# What these routes need before they look for the case.
BODIES = {"labs": {"tsh": "0.3 mIU/L"}, "fhir": observation()}
KEY = {"Idempotency-Key": "the same key"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        yield idle_app(site)


def new_client(app):
    return TestClient(app, headers={"Authorization": f"Bearer {new_token(app.state.service, 'client')}"})


def things_sent_by(client):
    """Their ids, by the names that they have in paths."""
    service = client.app.state.service
    case = send_case(client, image(1))
    finish_next(service, [finding()])
    [stored] = client.get(f"{CASES}/{case['id']}").json()["inputs"]
    folder = service.storage.derived_folder(case["id"], job_id=stored["result_id"], attempt=1)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "0.jpg").write_bytes(b"a picture")
    ids = {"case_id": case["id"], "input_id": stored["id"], "result_id": stored["result_id"]}
    return ids | {"study_id": studies(client)[0]["id"], "name": "0.jpg", "index": 0, "step": 1, "column": 0, "row": 0}


@pytest.fixture(scope="module")
def owner(app):
    return new_client(app)


@pytest.fixture(scope="module")
def other(app):
    return new_client(app)


@pytest.fixture(scope="module")
def owners(owner):
    return things_sent_by(owner)


@pytest.fixture(scope="module")
def others(other):
    """The same study, patient and file as the owner's."""
    return things_sent_by(other)


@pytest.fixture(scope="module")
def routes(app):
    every = ((method.upper(), path) for path, methods in app.openapi()["paths"].items() for method in methods)
    return [(method, path) for method, path in every if least_role(method, path) == "client"]


def replies(client, routes, ids, *, naming):
    return {
        f"{method} {path}": client.request(method, path.format(**ids), json=BODIES.get(path.rpartition("/")[2]))
        for method, path in routes
        if any(f"{{{name}}}" in path for name in naming)
    }


def test_anothers_case_or_study_is_answered_like_one_that_does_not_exist(routes, other, owners, others):
    naming = ("case_id", "study_id")
    real = replies(other, routes, owners, naming=naming)
    missing = replies(other, routes, owners | dict.fromkeys(naming, "0" * 32), naming=naming)

    assert len(real) >= 20
    for route, reply in real.items():
        assert reply.status_code in (403, 404) and reply.text == missing[route].text, route


def test_a_case_of_its_own_leads_a_client_to_no_other_input_or_result(routes, other, owners, others):
    mixed = replies(other, routes, owners | {"case_id": others["case_id"]}, naming=("input_id", "result_id"))

    assert len(mixed) >= 7
    assert {route: reply.status_code for route, reply in mixed.items()} == dict.fromkeys(mixed, 404)


def test_a_picture_is_for_its_owner_and_never_cached(owner, owners):
    reply = owner.get("/api/v1/cases/{case_id}/results/{result_id}/files/{name}".format(**owners))

    assert (reply.content, reply.headers["Cache-Control"]) == (b"a picture", "no-store")


def test_no_list_shows_anothers_case(routes, other, owners, others):
    lists = {path: other.get(path).text for method, path in routes if method == "GET" and "{" not in path}

    assert others["case_id"] in lists[CASES] and others["case_id"] in lists[STUDIES]
    assert not [path for path, text in lists.items() if owners["case_id"] in text]
    assert [study["id"] for study in studies(other)] == [others["study_id"]]


def test_sending_what_another_has_sent_does_not_lead_to_their_case(owner, other, owners, others):
    def cases_made_by(client):
        table = {"files": ("labs.csv", b"patient id,TSH (mIU/L)\nB-200,0.3\n")}
        post_case(client, headers=KEY)
        client.post("/api/v1/labs/imports", files=table).raise_for_status()
        client.post("/api/v1/labs/fhir", json=observation(patient="C-300")).raise_for_status()
        return {case["id"] for case in client.get(CASES).json()["cases"]}

    assert len(cases_made_by(owner) | cases_made_by(other)) == 8
