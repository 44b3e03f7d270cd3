import re

import pytest

from isthmus.app.accounts.tokens import list_tokens
from isthmus.app.accounts.users import find_user
from isthmus.app.pages.admin_site import read_percentage
from isthmus.app.problems import Problem
from tests.support.databases import on_both_databases
from tests.support.people import is_signed_in, new_browser, sign_in, signed_in, use_link


@pytest.fixture
def admin(app):
    return signed_in(app, "admin")


def secret_on(page):
    return re.search(r'id="secret" readonly value="(.*?)"', page.text)[1]


def url_of(site, name):
    with site.database.read() as session:
        return f"/admin/users/{find_user(session, name).id}"


@on_both_databases
def test_a_new_user_chooses_their_own_password(app, admin):
    link = secret_on(admin.post("/admin/users", data={"name": "<b>One", "role": "physician"}))
    browser = new_browser(app)

    assert sign_in(browser, "<b>One", "").status_code == 422
    assert use_link(browser, link).status_code == 303
    assert browser.get("/").status_code == 200
    assert browser.get("/admin/users").status_code == 403
    again = admin.post("/admin/users", data={"name": "<B>one", "role": "admin"}).text
    assert "exists already" in again
    assert "&lt;b&gt;One" in again
    assert "<b>One" not in again


@pytest.mark.parametrize("action", ["reset", "disable"])
def test_a_reset_or_disabled_user_is_out_until_they_use_a_new_link(app, site, admin, action):
    browser = signed_in(app)

    admin.post(f"{url_of(site, 'physician')}/{action}")

    assert not is_signed_in(browser)
    assert sign_in(browser, "physician").status_code == 422
    use_link(browser, secret_on(admin.post(f"{url_of(site, 'physician')}/reset")))
    assert is_signed_in(browser)


def test_disabling_a_user_voids_their_link(app, site, admin):
    link = secret_on(admin.post("/admin/users", data={"name": "one", "role": "physician"}))
    admin.post(f"{url_of(site, 'one')}/disable")

    assert use_link(new_browser(app), link).status_code == 422


@pytest.mark.parametrize("action", ["reset", "disable"])
def test_admins_cannot_lock_themselves_out(site, admin, action):
    assert "lock you out" in admin.post(f"{url_of(site, 'admin')}/{action}").text
    assert is_signed_in(admin)


@on_both_databases
def test_a_token_is_shown_once_and_works_until_revoked(site, admin, client):
    secret = secret_on(admin.post("/admin/tokens", data={"name": "PACS", "role": "client"}))
    headers = {"Authorization": f"Bearer {secret}"}

    assert client.get("/api/v1/cases", headers=headers).status_code == 200
    assert secret not in admin.get("/admin/tokens").text
    with site.database.read() as session:
        [token] = list_tokens(session)
    assert token.last_used_at
    admin.post(f"/admin/tokens/{token.id}/revoke")
    assert client.get("/api/v1/cases", headers=headers).status_code == 401


def test_the_prevalence_is_saved_and_shown(admin):
    assert admin.post("/admin/prevalence", data={"task": "nodule", "percentage": "7,5"}).status_code == 303
    assert admin.post("/admin/prevalence", data={"task": "nodule", "percentage": "100"}).status_code == 422

    assert 'value="7.5%"' in admin.get("/admin/prevalence").text


@pytest.mark.parametrize(("typed", "share"), [("10", 0.1), (" 7,5 % ", 0.075), ("7.25", 0.0725), ("0.5%", 0.005)])
def test_a_percentage_is_read_as_people_type_it(typed, share):
    assert read_percentage(typed) == share


@pytest.mark.parametrize(
    ("typed", "message"),
    [("0.1", "could mean 10% or 0.1%"), *((each, "above 0") for each in ("", "0", "-5", "nan", "1,000", "120"))],
)
def test_an_unclear_percentage_is_sent_back(typed, message):
    with pytest.raises(Problem, match=message):
        read_percentage(typed)
