import pytest
from sqlalchemy import select, update

from isthmus.app.accounts.links import first_admin_link
from isthmus.app.accounts.tables import PasswordLink
from isthmus.app.database import Base, now
from tests.support.databases import on_both_databases
from tests.support.people import PASSWORD, new_browser, use_link


def start(site):
    with site.database.write() as session:
        return first_admin_link(session, "http://testserver")


@on_both_databases
def test_the_first_link_makes_one_admin_once(app, site):
    first, after_restart = start(site), start(site)
    browser = new_browser(app)

    assert use_link(browser, first, name="one").status_code == 303
    assert browser.get("/admin/users").status_code == 200
    for link in (first, after_restart):
        assert "has been used or has expired" in use_link(new_browser(app), link, name="two").text
    assert start(site) is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "one", "password": "short"}, "12 to 256 characters"),
        ({"name": "one", "repeated": "another long password"}, "differ"),
        ({"name": " "}, "visible characters"),
        ({"name": "a\0b"}, "visible characters"),
    ],
)
def test_a_mistake_in_the_form_does_not_spend_the_link(app, site, fields, message):
    link, browser = start(site), new_browser(app)

    assert message in use_link(browser, link, **fields).text
    assert use_link(browser, link, name="one").status_code == 303


def test_a_link_expires(app, site):
    link = start(site)
    with site.database.write() as session:
        session.execute(update(PasswordLink).values(expires_at=now()))

    assert use_link(new_browser(app), link, name="one").status_code == 422


def test_the_database_holds_no_secret(app, site, bearer):
    unused, browser = start(site), new_browser(app)
    secrets = [PASSWORD, unused.partition("#")[2], bearer()["Authorization"].split()[1]]
    with site.database.read() as session:
        stored = repr(session.execute(select(PasswordLink.__table__)).all())
    use_link(browser, start(site), name="one")
    with site.database.read() as session:
        stored += repr([session.execute(select(table)).all() for table in Base.metadata.sorted_tables])

    assert "$argon2id$" in stored
    assert not [secret for secret in (*secrets, *browser.cookies.values()) if secret in stored]
