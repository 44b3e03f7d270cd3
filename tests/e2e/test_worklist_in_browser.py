"""Searching and filing in Chromium. Everything else on these pages works without scripts."""

from playwright.sync_api import expect

from tests.support.browsers import create_first_admin, strict_context
from tests.support.patients import ANNA, BEN, header, upload
from tests.support.servers import Server


def test_a_case_is_found_and_moved_with_no_name_in_a_url_or_the_log(browser, tmp_path):
    with Server(tmp_path) as server, server.client() as client, strict_context(browser, server.url) as context:
        for _ in range(26):
            upload(client, header(**BEN))
        upload(client, header(**ANNA | {"PatientName": "Zoë^Example"}))
        page, urls = context.new_page(), []
        page.on("request", lambda request: urls.append(request.url))
        create_first_admin(page, server)
        rows = page.locator("#found tbody tr")

        page.get_by_role("searchbox").fill("sample")
        expect(rows).to_have_count(25)
        page.get_by_role("button", name="Older matches").click()
        expect(rows).to_have_count(1)
        page.get_by_role("searchbox").press("Enter")
        expect(rows).to_have_count(25)
        page.get_by_role("searchbox").fill("ZOE")
        page.locator("#found").get_by_role("link", name="Zoë Example").click()

        page.get_by_role("link", name="Change patient or date").click()
        page.get_by_role("searchbox").fill("b-200")
        page.get_by_role("button", name="File here").click()

        expect(page.get_by_role("region", name="Patient")).to_contain_text("Sample Ben")
        seen = " ".join([*urls, server.output()]).lower()
        assert [word for word in ("zoe", "zoë", "sample", "b-200") if word in seen] == []
