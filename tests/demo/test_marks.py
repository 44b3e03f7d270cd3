import pytest

from isthmus.app.site import DEMO_NOTICE
from tests.support.cases import CASES, post_case
from tests.support.people import new_browser, signed_in
from tests.support.reports import pdf_of, report_of, text_of, words_in


@pytest.mark.parametrize("demo", [True, False])
def test_a_demo_and_nothing_else_is_marked_on_pages_replies_and_reports(site, app, api, demo):
    if demo:
        site.mark_as_demo()
    case, admin, stranger = post_case(api, wait=60), signed_in(app, "admin"), new_browser(app)

    pages = [stranger.get(path) for path in ("/sign-in", "/welcome", "/docs")]
    pages += [admin.get(path) for path in ("/", f"/cases/{case['id']}", "/models", "/admin/users", "/missing")]
    replies = [api.get(path) for path in (CASES, f"{CASES}/missing", "/api/v1/models", "/healthz")]
    reports = [text_of(api, case), words_in(pdf_of(api, case)), report_of(api, case)["warnings"]]

    assert {DEMO_NOTICE in each for each in (*(page.text for page in pages), *reports)} == {demo}
    assert {each.headers.get("Isthmus-Demo") for each in (*pages, *replies, stranger.get(CASES))} == {
        DEMO_NOTICE if demo else None
    }
    # What a visitor uploads is not taken for simulated, so it still meets the gate.
    assert not case["simulated"] and not case["results"][0]["simulated_input"]
    # A browser sends one host's cookies to all its ports, so the names must differ.
    assert ("isthmus_session" in admin.cookies) != demo
