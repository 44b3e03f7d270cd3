"""Chromium in front of a real server."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.needs import need
from tests.support.people import PASSWORD

LAPTOP = {"width": 1366, "height": 768}
TABLET = {"width": 768, "height": 1024}


@contextmanager
def chromium():
    path = shutil.which("chromium")
    need(path, "Chromium (Debian's chromium)")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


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
