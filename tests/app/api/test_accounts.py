import pytest
from fastapi.testclient import TestClient

from tests.support.loopback import idle_app, new_token, shared_site
from tests.support.people import is_signed_in, new_browser, sign_in, signed_in, use_link

USERS, TOKENS = "/api/v1/admin/users", "/api/v1/admin/tokens"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        yield idle_app(site)


@pytest.fixture
def admin(app):
    return TestClient(app, headers={"Authorization": f"Bearer {new_token(app.state.service, 'admin')}"})


def test_a_user_is_added_promoted_disabled_and_let_back_in(app, admin):
    user = admin.post(USERS, json={"name": "Test  Physician"}).json()
    url, browser = f"{USERS}/{user['id']}", new_browser(app)
    assert (user["name"], user["role"], user["state"]) == ("Test Physician", "physician", "no password yet")
    assert admin.post(USERS, json={"name": "test physician"}).status_code == 422
    assert use_link(browser, user["link"]).status_code == 303

    admin.patch(url, json={"role": "admin"}).raise_for_status()
    assert browser.get(USERS).json()[0].keys() == {"id", "name", "role", "created_at", "disabled", "state"}

    admin.patch(url, json={"disabled": True}).raise_for_status()
    assert not is_signed_in(browser)

    link = admin.post(f"{url}/reset").json()["link"]
    assert sign_in(browser, "Test Physician").status_code == 422
    assert use_link(browser, link).status_code == 303
    assert admin.post(f"{USERS}/nobody/reset").status_code == 404


def test_an_admin_changes_the_role_of_others_but_cannot_lock_themselves_out(app):
    browser = signed_in(app, "admin", "First admin")
    own, other = browser.get("/api/v1/me").json(), browser.post(USERS, json={"name": "Colleague"}).json()

    assert "lock you out" in browser.patch(f"{USERS}/{own['id']}", json={"role": "physician"}).json()["detail"]
    assert f"/admin/users/{other['id']}/role?role=admin" in browser.get("/admin/users").text
    browser.post(f"/admin/users/{other['id']}/role?role=admin")
    assert {each["name"]: each["role"] for each in browser.get(USERS).json()}["Colleague"] == "admin"


def test_a_token_is_shown_once_and_works_until_it_is_revoked(admin):
    token = admin.post(TOKENS, json={"name": "pacs"}).json()
    headers = {"Authorization": f"Bearer {token['secret']}"}

    assert admin.get("/api/v1/me", headers=headers).json() == {"id": token["id"], "name": "pacs", "role": "client"}
    assert token["id"] in (listed := admin.get(TOKENS).text) and token["secret"] not in listed
    assert [admin.delete(f"{TOKENS}/{token['id']}").status_code for _ in range(2)] == [204, 404]
    assert admin.get("/api/v1/me", headers=headers).status_code == 401
