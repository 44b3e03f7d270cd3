"""Users, and clients that behave as their browsers do."""

from functools import cache

from fastapi.testclient import TestClient

from isthmus.app.accounts.hashing import hash_new_password
from isthmus.app.accounts.users import create_user

PASSWORD = "a few unrelated words"
password_hash = cache(lambda: hash_new_password(PASSWORD))


def add_user(site, name, role="physician"):
    with site.database.write() as session:
        user = create_user(session, name=name, role=role)
        user.password_hash = password_hash()
    return user


def new_browser(app, address="192.0.2.1"):
    """Calls the app in this process; `address` is only what the app is told."""
    headers = {"Accept": "text/html", "Origin": "http://testserver"}
    return TestClient(app, headers=headers, client=(address, 1), follow_redirects=False)


def sign_in(browser, name, password=PASSWORD, **fields):
    return browser.post("/sign-in", data={"name": name, "password": password, **fields})


def signed_in(app, role="physician", name=None):
    name = name or role
    add_user(app.state.service, name, role)
    browser = new_browser(app)
    assert sign_in(browser, name).status_code == 303
    return browser


def is_signed_in(browser):
    return browser.get("/account/session", headers={"Accept": "*/*"}).status_code == 204


def use_link(browser, link, password=PASSWORD, **fields):
    fields = {"secret": link.partition("#")[2], "password": password, "repeated": password, **fields}
    return browser.post("/welcome", data=fields)
