from datetime import timedelta

import pytest
from sqlalchemy import select

from isthmus.app.accounts.tables import BrowserSession
from tests.support.databases import on_both_databases
from tests.support.people import PASSWORD, add_user, is_signed_in, new_browser, sign_in, signed_in


def let_pass(site, minutes):
    with site.database.write() as session:
        for each in session.scalars(select(BrowserSession)):
            each.last_active_at -= timedelta(minutes=minutes)
            each.expires_at -= timedelta(minutes=minutes)


@on_both_databases
def test_polling_does_not_keep_an_idle_session_alive(app, site):
    browser = signed_in(app)
    let_pass(site, 20)
    assert browser.get("/", headers={"Accept": "*/*"}).status_code == 200
    assert is_signed_in(browser)
    let_pass(site, 11)

    assert browser.get("/").headers["Location"] == "/sign-in?ended=1"


@pytest.mark.parametrize(("method", "url"), [("GET", "/"), ("POST", "/account/session")])
def test_work_keeps_a_session_alive_for_twelve_hours(app, site, method, url):
    browser = signed_in(app)
    for _ in range(28):
        let_pass(site, 25)
        assert browser.request(method, url).is_success
    let_pass(site, 25)

    assert not is_signed_in(browser)


def test_signing_out_ends_the_session_on_the_server(app):
    browser, copy = signed_in(app), new_browser(app)
    copy.cookies.update(browser.cookies)
    assert is_signed_in(copy)

    browser.post("/account/sign-out")

    assert not is_signed_in(copy)


def test_cookies_are_hidden_from_scripts_and_bound_to_https(app, site):
    add_user(site, "one")
    browser = new_browser(app)
    browser.headers["Origin"] = "https://testserver"

    cookies = sign_in(browser, "one").headers.get_list("Set-Cookie")

    assert len(cookies) == 2
    assert all(flag in cookie for cookie in cookies for flag in ("HttpOnly", "Secure", "SameSite=lax"))


@pytest.mark.parametrize(
    ("then", "expected"),
    [("/cases/abc", "/cases/abc"), ("//a.example", "/"), ("/\\a.example", "/"), ("https://a.example", "/")],
)
def test_signing_in_leads_to_our_own_pages_only(app, site, then, expected):
    add_user(site, "Älter Name")

    assert sign_in(new_browser(app), " äLTER  name", then=then).headers["Location"] == expected


def test_changing_the_password_needs_the_old_one_and_ends_other_sessions(app):
    here, elsewhere = signed_in(app), new_browser(app)
    sign_in(elsewhere, "physician")
    new = {"password": "other unrelated words", "repeated": "other unrelated words"}

    assert here.post("/account", data={"current": "wrong", **new}).status_code == 422
    assert is_signed_in(elsewhere)
    assert here.post("/account", data={"current": PASSWORD, **new}).status_code == 303

    assert is_signed_in(here)
    assert not is_signed_in(elsewhere)
    assert sign_in(elsewhere, "physician").status_code == 422
    assert sign_in(elsewhere, "physician", new["password"]).status_code == 303
