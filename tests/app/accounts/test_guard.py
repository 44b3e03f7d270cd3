import asyncio
import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.loopback import idle_app, shared_site
from tests.support.people import is_signed_in, new_browser, sign_in, signed_in

# Written out apart from the policy, so that opening a route takes a change in both places.
OPEN = {
    "GET /healthz",
    "GET /openapi.json",
    "GET /docs",
    "GET /docs/start.js",
    "GET /docs/assets",
    "GET /static",
    "GET /sign-in",
    "POST /sign-in",
    "GET /welcome",
    "POST /welcome",
    "GET /sign-in/provider",
    "GET /sign-in/provider/return",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        yield site


@pytest.fixture(scope="module")
def app(site):
    return idle_app(site, anonymous_requests_per_minute=10_000)


def routes(app):
    for route in iter_route_contexts(app.routes):
        for method in (route.methods or {"GET"}) - {"HEAD"}:
            yield f"{method} {route.path}", method, re.sub(r"\{.*?\}", "1", route.path)


def admitted(app, client, headers=None):
    statuses = {
        name: client.request(method, url, headers=headers, follow_redirects=False).status_code
        for name, method, url in routes(app)
    }
    assert not [name for name, status in statuses.items() if status == 500]
    return {name for name, status in statuses.items() if status not in (401, 403)}


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer isthmus_unknown"}, {"Cookie": "isthmus_session=unknown"}]
)
def test_every_route_is_closed_unless_opened_on_purpose(app, client, headers):
    assert len(list(routes(app))) > 2 * len(OPEN)
    assert admitted(app, client, headers) == OPEN


def test_each_role_reaches_its_own_routes_only(app, client, bearer):
    every = {name for name, _, _ in routes(app)}
    for_admins = {name for name in every if re.search(r" (/api/v1)?/admin/|^PUT /api/v1/prevalence", name)}
    for_admins.add("GET /metrics")
    for_admins |= {name for name in every if "/reference-ranges/" in name or "PUT /api/v1/own-read" in name}
    clinical = {name for name in every if " /api/v1/exams/" in name and not name.startswith("GET")}
    clinical |= {
        name
        for name in every
        if re.search(r"v1/(worklist|patients|follow-ups|exams/.*/(filing|history|deliveries))", name)
    }
    for_programs = {name for name in every if re.search(" /(api|dicomweb)/", name)}

    assert admitted(app, client, bearer("admin")) == every
    assert admitted(app, client, bearer("physician")) == every - for_admins
    assert admitted(app, client, bearer("client")) == OPEN | for_programs - for_admins - clinical
    assert admitted(app, client, bearer("monitor")) == OPEN | {"GET /metrics"}


def test_a_path_that_nobody_listed_is_for_admins(client, bearer):
    replies = [client.get("/static-report", headers=each) for each in ({}, bearer("physician"), bearer("admin"))]

    assert [reply.status_code for reply in replies] == [401, 403, 404]


def test_a_refused_upload_is_not_read(app):
    sent = []

    async def receive():
        pytest.fail("The body was read.")

    async def send(message):
        sent.append(message)

    headers = [(b"content-type", b"multipart/form-data; boundary=x")]
    scope = {"type": "http", "method": "POST", "path": "/api/v1/cases", "query_string": b"", "headers": headers}
    asyncio.run(app(scope, receive, send))

    assert sent[0]["status"] == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://testserver:8080"},
        {"Origin": "http://testserver", "Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_cookie_changes_nothing_unless_the_request_came_from_our_own_page(app, headers):
    browser = signed_in(app, name=f"{headers}")
    del browser.headers["Origin"]

    assert browser.post("/account/sign-out", headers=headers).status_code == 403
    assert is_signed_in(browser)
    assert browser.post("/account/sign-out", headers={"Sec-Fetch-Site": "same-origin"}).status_code == 303


def test_another_site_cannot_sign_a_browser_in(app):
    signed_in(app)
    browser = new_browser(app)
    browser.headers["Origin"] = "http://elsewhere.example"

    assert sign_in(browser, "physician").status_code == 403


def test_a_person_is_sent_to_sign_in_and_a_program_gets_a_problem(app, client):
    assert new_browser(app).get("/cases/abc").headers["Location"] == "/sign-in?next=%2Fcases%2Fabc"
    reply = client.get("/api/v1/cases")
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert reply.json()["status"] == 401


def test_an_open_form_takes_no_large_body(app):
    assert sign_in(new_browser(app), "x" * 20_000).status_code == 413
