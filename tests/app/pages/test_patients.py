import re

import pytest

from tests.support.cases import picture
from tests.support.patients import ANNA, BEN, add_nodule, header, sign, upload
from tests.support.people import signed_in

MARKUP = "<i>Example</i>"


@pytest.fixture
def browser(desk):
    browser = signed_in(desk.app)
    browser.follow_redirects = True
    return browser


def action(page, ending):
    return re.search(rf'action="([^"]*{ending}[^"]*)"', page.text)[1]


def test_a_typed_patient_shows_everywhere_as_text_and_in_no_url_or_title(browser, desk):
    case = upload(desk, picture())
    form = browser.get(f"/cases/{case['id']}/filing")
    fields = {"identifier": "Q-77", "issuer": "", "name": MARKUP, "sex": "", "age_years": "", "exam_date": "2020-06-01"}

    refused = browser.post(action(form, r"filing\?"), data=fields | {"birth_date": "2021-01-01"})
    assert (refused.status_code, 'value="Q-77"' in refused.text) == (422, True)
    saved = browser.post(action(refused, r"filing\?"), data=fields | {"birth_date": "1970-05-01"})

    assert "50 years" in saved.text
    for page in (
        saved,
        browser.get("/?state=new&since=2020-01-01&until="),
        browser.post("/search", data={"text": "q-77"}),
        browser.get(re.search(r"/patients/\w+", saved.text)[0]),
        browser.get(f"/cases/{case['id']}/filing"),
        browser.post(action(form, "filing/search"), data={"text": "exam"}),
    ):
        assert "&lt;i&gt;Example" in page.text
        assert MARKUP not in page.text
        assert not re.search(r'(href="|action="|<title>)[^"<]*(Q-77|Example)', page.text)


def test_a_mixed_upload_is_split_in_one_click(browser, desk):
    page = browser.get(f"/cases/{upload(desk, header(**ANNA), header(**BEN))['id']}")
    assert "files of different patients" in page.text
    assert "Several patients" in browser.get("/?needs_filing=true").text

    page = browser.post(action(page, "/split"))

    assert re.search(r"split into 2 cases.*Example Anna.*Sample Ben", page.text, re.DOTALL)


def test_linking_draws_the_growth_and_signing_lists_the_follow_up(browser, desk):
    first, second = (upload(desk, header(**ANNA, StudyDate=day)) for day in ("20200601", "20210601"))
    add_nodule(desk, first, 10, 10, 10)
    add_nodule(desk, second, 12, 12, 10)
    page = browser.get(f"/cases/{second['id']}/follow-up")

    page = browser.post(action(page, "follow-up/1"), data={"earlier_case": first["id"], "earlier_number": 1})

    assert "Largest diameter, mm: 10 on 1 Jun 2020, 12 on 1 Jun 2021" in page.text
    assert "Significant growth" in browser.get(f"/cases/{second['id']}").text
    sign(desk, second)
    page = browser.get("/follow-ups")
    assert re.search(r"Example Anna.*1 Jun 2022.*Overdue", page.text, re.DOTALL)
    assert "No follow-up is due" in browser.post(action(page, "/close"), data={"because": "moved"}).text
    assert "moved" in browser.get(f"/patients/{second['patient']['id']}").text
