"""Chromium in front of a real server."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.needs import need
from tests.support.people import PASSWORD, signed_in

LAPTOP = {"width": 1366, "height": 768}
TABLET = {"width": 768, "height": 1024}
WAIT_MS = 90_000  # Long, since a wait may span an analysis on busy cores.
# What tests bring about on purpose: a refusal, and a connection that breaks.
PROVOKED = re.compile(r"Failed to load resource: .*(status of (401|409|422)|ERR_FAILED|ERR_INTERNET_DISCONNECTED)")

expect.set_options(timeout=WAIT_MS)


@contextmanager
def chromium():
    path = shutil.which("chromium")
    need(path, "Chromium (Debian's chromium)")
    flags = ["--disable-gpu"]  # An emulated one costs more than drawing without.
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=flags) as browser:
        yield browser


@contextmanager
def strict_context(browser, url):
    """Any error of a script or in the console fails the test, and so does a request to another server."""
    faults = []
    with browser.new_context(viewport=LAPTOP, base_url=url) as context:
        context.set_default_timeout(WAIT_MS)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda line: line.type != "error" or PROVOKED.match(line.text) or faults.append(line))
        context.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or faults.append(sent.url))
        yield context
    assert not faults, faults


@contextmanager
def signed_in_context(browser, app, url, role):
    with strict_context(browser, url) as context:
        cookies = signed_in(app, role).cookies.items()
        context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies])
        yield context


def admin_link(server):
    return re.search(r"\S+/welcome#\S+", server.output())[0]


def create_first_admin(page, server, name="admin"):
    page.goto(admin_link(server))
    page.get_by_label("Name").fill(name)
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("New password again").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{server.url}/")


def try_sample(page):
    page.get_by_role("button", name="Try a sample").click()
    page.locator(".probability").wait_for()
