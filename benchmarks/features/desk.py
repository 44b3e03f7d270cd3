"""A new installation with its server, and the means to call it."""

import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path

import httpx
from playwright.sync_api import Browser, Page

from benchmarks.features.table import Clock
from isthmus.app.installation import open_site
from tests.support.browsers import LAPTOP, chromium, create_first_admin
from tests.support.installations import settings_for
from tests.support.loopback import new_token
from tests.support.servers import ISTHMUS, Server, free_port
from tests.support.studies import list_sender

PATIENCE = 600  # Seconds.
WAIT = {"wait": PATIENCE}
DEFAULTS = {"ISTHMUS_WORKER_JOBS": ""}  # A test's server runs one job at a time, unlike a user's.


def command(clock: Clock, *arguments: object, env: dict[str, str]) -> str:
    """Times `isthmus` from its start to its end, and returns what it printed."""
    with clock.running() as watched:
        process = subprocess.Popen(
            [ISTHMUS, *map(str, arguments)], env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        watched.append(process.pid)
        printed, errors = process.communicate()
    assert process.returncode == 0, errors
    return printed


class Desk(ExitStack):
    """The server starts with `open`, so that the site can be furnished first.

    A thread can drive only one Playwright, so desks that are open together must be given one browser.
    """

    def __init__(self, folder: Path, browser: Browser | None = None) -> None:
        super().__init__()
        self._browser = browser
        folder.mkdir(exist_ok=True)
        self.server, self.dicom_port, self._numbers = Server(folder, **DEFAULTS), free_port(), count(1)
        self.server.command += ["--dicom-port", str(self.dicom_port)]
        self.site = open_site(settings_for(self.server.data_dir))
        self.callback(self.site.database.close)
        list_sender(self.site)
        headers = {"Authorization": f"Bearer {new_token(self.site, 'admin')}"}
        self.rest = self.enter_context(
            httpx.Client(base_url=self.server.url, headers=headers, timeout=PATIENCE + 10, trust_env=False)
        )

    def open(self) -> None:
        self.enter_context(self.server)

    @cached_property
    def page(self) -> Page:
        browser = self._browser or self.enter_context(chromium())
        # The pages forbid evaluated scripts, which `see` needs.
        page = browser.new_page(base_url=self.server.url, viewport=LAPTOP, bypass_csp=True)
        page.set_default_timeout(1000 * PATIENCE / 4)
        create_first_admin(page, self.server)
        return page

    def see(self, text: str) -> None:
        """Playwright's own waits look only twice a second."""
        self.page.wait_for_function("text => document.body?.textContent.includes(text)", arg=text, polling=20)

    def timing(self, clock: Clock) -> AbstractContextManager[object]:
        return clock.running(self.server.process.pid)

    def command(self, clock: Clock, *arguments: object) -> str:
        return command(clock, *arguments, env=self.server.env)

    def get(self, url: str, **params: object) -> dict:
        return self.rest.get(url, params=params).raise_for_status().json()

    def new_folder(self) -> Path:
        """Its name is a number that is new too."""
        (folder := self.server.folder / str(next(self._numbers))).mkdir()
        return folder


@contextmanager
def open_desk(folder: Path) -> Iterator[Desk]:
    with Desk(folder) as desk:
        desk.open()
        yield desk
