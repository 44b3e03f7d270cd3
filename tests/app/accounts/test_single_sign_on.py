import json
import uuid

import httpx
import pytest
from fastapi.testclient import TestClient
from joserfc import jwt
from joserfc.jwk import OctKey

from isthmus.app.accounts.provided import role_for
from isthmus.app.settings import Settings
from tests.support.loopback import idle_app, new_token, shared_site
from tests.support.people import add_user, is_signed_in, new_browser, sign_in
from tests.support.provider import CLIENT_ID, CLIENT_SECRET, Provider, base64url, new_key

ROLES = '{"radiology": "physician", "CN=Isthmus admins,DC=hospital": "admin"}'
USERS = "/api/v1/admin/users"


@pytest.fixture(scope="module")
def running_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def app(running_provider, tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        yield idle_app(
            site,
            public_url="http://testserver",
            oidc_issuer=running_provider.issuer,
            oidc_client_id=CLIENT_ID,
            oidc_client_secret=CLIENT_SECRET,
            oidc_roles=ROLES,
        )


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    running_provider.claims = {"sub": uuid.uuid4().hex, "name": "Test Physician", "groups": ["staff", "radiology"]}
    return running_provider


@pytest.fixture
def admin(app):
    return TestClient(app, headers={"Authorization": f"Bearer {new_token(app.state.service, 'admin')}"})


def visit_provider(browser, then="/"):
    """Returns where the provider sends the browser back to."""
    leaving = browser.get("/sign-in/provider", params={"next": then})
    return httpx.get(leaving.headers["Location"], verify=False, trust_env=False).headers["Location"]


def signed_on(app):
    browser = new_browser(app)
    assert browser.get(visit_provider(browser)).status_code == 303
    return browser


def who(browser):
    return browser.get("/api/v1/me").json()


def assert_refused(app, status, words):
    browser = new_browser(app)
    reply = browser.get(visit_provider(browser))
    assert (reply.status_code, is_signed_in(browser)) == (status, False)
    assert words in reply.text


def test_a_member_of_a_mapped_group_lands_on_the_page_that_they_asked_for(app, provider):
    browser = new_browser(app)
    assert 'href="/sign-in/provider?next=/follow-ups"' in browser.get("/sign-in?next=/follow-ups").text

    assert browser.get(visit_provider(browser, "/follow-ups")).headers["Location"] == "/follow-ups"

    assert (who(browser)["name"], who(browser)["role"]) == ("Test Physician", "physician")
    assert "belong to your hospital account" in browser.get("/account").text
    assert browser.get(visit_provider(browser, "//elsewhere.example")).headers["Location"] == "/"


def test_the_provider_decides_name_and_role_at_each_sign_in_also_with_a_new_key(app, provider):
    first = who(earlier := signed_on(app))
    provider.claims |= {"name": "New Name", "groups": ["radiology", "CN=Isthmus admins,DC=hospital"]}
    provider.key = new_key()

    assert who(signed_on(app)) == {"id": first["id"], "name": "New Name", "role": "admin"}

    provider.claims["groups"] = ["staff"]
    assert_refused(app, 403, "in no group")
    assert not is_signed_in(earlier)


def test_a_name_joins_nobody_to_another_account(app, provider):
    local = add_user(app.state.service, "Test Physician", "admin")
    one = who(signed_on(app))
    provider.claims["sub"] = "someone else"

    assert len({local.id, one["id"], who(signed_on(app))["id"]}) == 3
    assert sign_in(browser := new_browser(app), "Test Physician").status_code == 303
    assert who(browser)["id"] == local.id


def test_an_admin_can_disable_such_a_user_but_give_no_password_or_role(app, provider, admin):
    url = f"{USERS}/{who(browser := signed_on(app))['id']}"

    assert admin.post(f"{url}/reset").status_code == 422
    assert admin.patch(url, json={"role": "admin"}).status_code == 422
    assert admin.patch(url, json={"disabled": True}).json()["state"] == "disabled"
    assert not is_signed_in(browser)
    assert_refused(app, 403, "is disabled")
    assert admin.patch(url, json={"disabled": False}).json()["state"] == "single sign-on"
    assert is_signed_in(signed_on(app))


def test_groups_may_come_from_userinfo_if_it_is_about_the_same_person(app, provider):
    provider.userinfo = {"groups": provider.claims.pop("groups")}
    assert who(signed_on(app))["role"] == "physician"

    provider.userinfo["sub"] = "someone else"
    assert_refused(app, 502, "sub")


@pytest.mark.parametrize(
    ("claim", "value"),
    [("iss", "https://other.example"), ("aud", "another-app"), ("azp", "another-app"), ("nonce", "x"), ("exp", 1)],
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(app, provider, claim, value):
    provider.claims[claim] = value
    assert_refused(app, 502, "expired" if claim == "exp" else claim)


@pytest.mark.parametrize("signer", ["another key", "the client's secret", "nobody"])
def test_only_the_providers_own_key_signs_a_token(app, provider, signer):
    header = {"kid": provider.key.kid}
    provider.sign = {
        "another key": lambda claims: jwt.encode(header | {"alg": "ES256"}, claims, new_key()),
        "the client's secret": lambda claims: jwt.encode(
            header | {"alg": "HS256"}, claims, OctKey.import_key(CLIENT_SECRET)
        ),
        "nobody": lambda claims: "".join(
            base64url(json.dumps(part).encode()) + "." for part in (header | {"alg": "none"}, claims)
        ),
    }[signer]
    assert_refused(app, 502, "Single sign-on failed")


def test_the_way_back_works_once_and_only_in_the_browser_that_left(app, provider):
    browser, other = new_browser(app), new_browser(app)
    way_back = visit_provider(browser)
    assert other.get(way_back).status_code == 400
    visit_provider(other)
    assert other.get(way_back).status_code == 400

    assert [browser.get(way_back).status_code for _ in range(2)] == [303, 400]
    assert not is_signed_in(other)


def test_the_providers_refusal_is_passed_on(app):
    reply = new_browser(app).get("/sign-in/provider/return?error=access_denied")

    assert reply.status_code == 403 and "did not sign you in: access_denied" in reply.text


def test_after_signing_out_the_provider_is_told_to_ask_again(app, provider):
    assert "prompt" not in new_browser(app).get("/sign-in/provider").headers["Location"]
    browser = signed_on(app)
    browser.post("/account/sign-out")

    assert "prompt=login" in browser.get("/sign-in/provider").headers["Location"]


def test_a_browser_under_another_name_moves_to_the_public_one_first(app, provider):
    reply = new_browser(app).get("http://localhost/sign-in/provider?next=/models")

    assert reply.headers["Location"] == "http://testserver/sign-in/provider?moved=1&next=/models"


def test_while_the_provider_is_down_the_page_says_so_and_offers_the_password(app, provider):
    provider.is_down = True
    reply = new_browser(app).get("/sign-in/provider")

    assert reply.status_code == 502
    assert "does not answer" in reply.text and 'type="password"' in reply.text


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["radiology"]}}, "physician"),
        ("https://hospital.example/roles", {"https://hospital.example/roles": "radiology"}, "physician"),
        ("groups", {"groups": ["Radiology", "radiology-students", {"radiology": 1}, "admin"]}, None),
        ("realm_access.roles", {"realm_access": "radiology"}, None),
    ],
)
def test_providers_keep_roles_in_different_claims(claim, claims, role):
    assert role_for(claims, Settings(oidc_role_claim=claim, oidc_roles=ROLES)) == role
