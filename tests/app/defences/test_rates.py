import time

import pytest
from fastapi.testclient import TestClient

from tests.support.loopback import idle_app, new_token, shared_site


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        yield idle_app(site, requests_per_minute=3, anonymous_requests_per_minute=2)


def client_with(app, token, address="192.0.2.1"):
    return TestClient(app, headers={"Authorization": f"Bearer {token}"}, client=(address, 1))


def statuses(client, url, count):
    return [client.get(url).status_code for _ in range(count)]


def test_past_its_limit_a_token_is_told_how_long_to_wait(app, monkeypatch):
    eager, other = (client_with(app, new_token(app.state.service, "client")) for _ in range(2))
    assert statuses(eager, "/api/v1/me", 3) == [200] * 3

    refusal = eager.get("/api/v1/me")

    assert (refusal.status_code, refusal.headers["Content-Type"]) == (429, "application/problem+json")
    assert "3 reads a minute" in refusal.json()["detail"]
    assert other.get("/api/v1/me").status_code == 200
    assert eager.post("/api/v1/cases/sample").status_code == 201
    seconds = int(refusal.headers["Retry-After"])
    assert 0 < seconds <= 60
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)
    assert eager.get("/api/v1/me").status_code == 200


def test_wrong_tokens_use_up_their_address_but_lock_out_nobody(app):
    stranger = client_with(app, "isthmus_wrong", "192.0.2.2")

    assert statuses(stranger, "/api/v1/me", 3) == [401, 401, 429]
    assert statuses(stranger, "/sign-in", 1) == [429]
    assert statuses(stranger, "/static/js/upload.js", 1) == [200]
    assert statuses(client_with(app, "isthmus_wrong", "192.0.2.3"), "/api/v1/me", 1) == [401]
    assert statuses(client_with(app, new_token(app.state.service, "client"), "192.0.2.2"), "/api/v1/me", 1) == [200]
