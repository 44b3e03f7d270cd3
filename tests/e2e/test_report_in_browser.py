"""From an upload to a signed report, in Chromium with the shipped model."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browsers import LAPTOP, TABLET
from tests.support.cases import picture
from tests.support.physician import describe_nodule, open_report, pick, send_files, sign_report
from tests.support.reports import words_in


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], node["html"]) for each in serious for node in each["nodes"]]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def assert_uncovered(element):
    assert element.evaluate(
        """each => {
            each.scrollIntoView({block: "center"});
            const {left, top} = each.getBoundingClientRect();
            return document.elementFromPoint(left + 5, top + 5) === each;
        }"""
    )


@pytest.mark.parametrize("viewport", [LAPTOP, TABLET], ids=["laptop", "tablet"])
def test_one_nodule_takes_at_most_12_clicks_on_accessible_pages(page, viewport):
    clicks = []
    page.expose_function("countClick", lambda: clicks.append(1))
    # On the document, since Playwright stops at the window a press that it then tries again.
    page.add_init_script("document.addEventListener('pointerdown', () => countClick(), true)")
    page.set_viewport_size(viewport)
    page.goto("/")
    assert_accessible(page)

    # A picture with no scale is the longer way, since its sizes must be typed.
    send_files(page, ("frame.png", picture()))
    describe_nodule(page, 16, 12, 9)
    pick(page, "None suspicious")
    expect(page.locator(".plan")).to_contain_text("FNA of nodule 1 (TR5, 16.0 mm).")
    assert_accessible(page)
    assert_uncovered(page.get_by_role("heading", name="How far this can be trusted"))
    open_report(page)
    assert_accessible(page)
    sign_report(page)

    assert 0 < len(clicks) <= 12
    assert_accessible(page)
    for words in ("16.0 × 12.0 × 9.0 mm", "right lobe, middle third", "No suspicious lymph node.", "FNA of nodule 1"):
        expect(page.locator(".sheet")).to_contain_text(words)


def test_an_outdated_text_is_checked_and_the_signed_report_copied_downloaded_and_added_to(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    send_files(page, ("frame.png", picture()))
    describe_nodule(page, 16, 12, 9)
    open_report(page)
    page.get_by_label("Impression").fill("Biopsy the right nodule.")
    expect(page.get_by_role("button", name="Copy as text")).to_be_hidden()
    page.get_by_role("button", name="Save the text").click()
    expect(page.get_by_text("Edited by")).to_be_visible()

    page.get_by_role("link", name="Back to the case").click()
    pick(page, "Left middle")
    open_report(page)
    expect(page.get_by_role("alert")).to_contain_text("Place: left lobe")
    expect(page.get_by_role("button", name="Sign as")).to_be_disabled()
    assert_accessible(page)
    page.get_by_label("Impression").fill("Biopsy the left nodule.")
    page.get_by_role("button", name="The text above is right").click()
    sign_report(page)

    page.get_by_label("Write an addendum").fill("Seen with a colleague.")
    page.get_by_role("button", name="Sign the addendum").click()
    expect(page.get_by_role("heading", name="Addendum 1")).to_be_visible()
    page.get_by_role("button", name="Copy as text").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download PDF").click()
    for copy in (page.evaluate("navigator.clipboard.readText()"), words_in(download.value.path().read_bytes())):
        assert "Biopsy the left nodule." in copy
        assert "Seen with a colleague." in copy
