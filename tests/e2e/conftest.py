import pytest
from playwright.sync_api import Locator

from tests.support.browsers import chromium, signed_in_context
from tests.support.loopback import serving

ACTIONS = ("check", "click", "evaluate", "fill", "press", "select_option", "set_input_files", "uncheck")


def once_scripts_have_run(action):
    """Playwright acts as soon as an element is parsed, which is before the page is drawn and its modules have run."""

    def act(locator, *arguments, **options):
        locator.wait_for(state="attached")
        locator.page.wait_for_load_state("domcontentloaded")
        return action(locator, *arguments, **options)

    return act


@pytest.fixture(scope="module")
def browser():
    """Not for longer, since Playwright's event loop would keep other tests from running theirs."""
    with chromium() as browser, pytest.MonkeyPatch.context() as patch:
        for name in ACTIONS:
            patch.setattr(Locator, name, once_scripts_have_run(getattr(Locator, name)))
        yield browser


@pytest.fixture
def page(browser, app):
    """An admin's, on the worklist. The server and its workers are threads, which start faster than processes."""
    with serving(app) as url, signed_in_context(browser, app, url, "admin") as context:
        page = context.new_page()
        page.goto("/")
        yield page
