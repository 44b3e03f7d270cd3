"""The nodule panel in Chromium, on results that are made up."""

import pytest
from playwright.sync_api import expect

from isthmus.app.exams.reading import get_exam
from tests.support.browsers import LAPTOP, TABLET, signed_in_context
from tests.support.cases import PHYSICIAN, picture
from tests.support.findings import case_of, finding
from tests.support.loopback import idle_app, serving
from tests.support.servers import eventually


@pytest.fixture
def open_case(browser, site):
    """Gives a physician's page of a case. No worker runs."""
    with serving(app := idle_app(site)) as url, signed_in_context(browser, app, url, "physician") as context:

        def opened(case_id):
            for folder in site.storage.case_folder(case_id).glob("job-*"):
                for name in ("0.jpg", "frame-0.jpg"):  # The result's picture, and the viewer's.
                    (folder / name).write_bytes(picture())
            page = context.new_page()
            page.goto(f"/cases/{case_id}")
            return page

        yield opened


def radio(page, name):
    return page.get_by_role("radio", name=name, exact=True)


def stored(service, case_id):
    return get_exam(service, PHYSICIAN, case_id)[1]


def test_quick_clicks_are_all_saved_and_the_picture_and_the_advice_stay_in_sight(open_case, idle_service):
    case_id = case_of(idle_service, [finding(size_mm=(12, 8))])
    page = open_case(case_id)

    for name in ("Transverse", "Left lower", "Solid", "Hypoechoic", "Smooth"):
        radio(page, name).click()
    for name in ("Punctate", "None"):
        page.get_by_role("checkbox", name=name, exact=True).click()
    expect(page.get_by_role("textbox", name="Width")).to_have_value("12.0")
    page.get_by_role("textbox", name="Length").fill("15,5")
    page.get_by_role("button", name="Confirm").click()

    expect(page.locator(".plan")).to_contain_text("FNA of nodule 1 (TR4, 15.5 mm).")
    assert stored(idle_service, case_id).nodules[0].place == "left lobe, lower third"
    for viewport in (LAPTOP, TABLET):
        page.set_viewport_size(viewport)
        radio(page, "Smooth").evaluate("each => each.scrollIntoView({block: 'end'})")
        expect(page.locator(".stage")).to_be_in_viewport(ratio=0.99)
        expect(page.locator(".categories")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_keyboard_keeps_its_place_and_what_is_being_typed(open_case, idle_service):
    page = open_case(case_of(idle_service, [finding()], [finding()]))

    page.get_by_role("button", name="New nodule").first.press("Enter")
    expect(page.get_by_role("link", name="File 2")).to_be_focused()
    radio(page, "Cystic").press("ArrowRight")
    expect(page.locator(".categories")).to_contain_text("TR1")
    expect(radio(page, "Spongiform")).to_be_focused()

    page.get_by_role("textbox", name="Length").fill("9")
    page.keyboard.press("Tab")
    page.keyboard.type("7")
    expect(page.get_by_role("button", name="Confirm 9.0 mm")).to_be_visible()
    page.keyboard.type(" cm\n")
    expect(page.locator("#not-saved")).to_contain_text("not “7 cm”")


def test_a_change_that_was_not_saved_is_said_and_undone(open_case, idle_service):
    case_id = case_of(idle_service, [finding()])
    first, second = open_case(case_id), open_case(case_id)
    radio(first, "Solid").click()
    eventually(lambda: stored(idle_service, case_id).revision == 1, "the first change")

    radio(second, "Mixed").click()
    expect(second.locator("#not-saved")).to_contain_text("physician has changed this case")
    expect(radio(second, "Solid")).to_be_checked()

    radio(second, "Mixed").click()
    eventually(lambda: stored(idle_service, case_id).nodules[0].descriptors.composition == "mixed", "the second try")

    second.wait_for_load_state("networkidle")
    second.route("**/api/v1/exams/**", lambda route: route.abort())
    radio(second, "Solid").click()
    expect(second.locator("#not-saved")).to_contain_text("did not answer")
    expect(radio(second, "Mixed")).to_be_checked()
