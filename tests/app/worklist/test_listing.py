import logging

import pytest

from isthmus.app.cases.creation import create_sample_case
from tests.support.cases import CASES, PHYSICIAN, post_case
from tests.support.databases import on_both_databases
from tests.support.patients import ANNA, BEN, add_nodule, header, search, sign, upload

FINDS = {
    ("MRN-004711/b", "Müller-O'Brien^Zoë"): ["muller", "MÜLLER", "Mueller", "zoe mül", "obri", "O’Brien, Zoë", "4711",
                                             "mrn-004711/B", "MRN004711", "004711"],
    ("2", "Łąkowska^Søs"): ["lakow", "ŁĄKOWSKA", "sos", "soes"],
    ("3", "Yıldız^İpek"): ["YILDIZ", "ipek", "İPEK"],
    ("5", "Straße^Νίκος"): ["strasse", "ΝΙΚΟΣ", "νικος"],
    ("6", "山田^太郎"): ["山田太郎", "山田", "太郎"],
}  # fmt: skip


@on_both_databases
def test_search_minds_neither_letter_case_nor_accents(desk):
    cases = {key: upload(desk, header(PatientID=key[0], PatientName=key[1]))["id"] for key in FINDS}
    quick = post_case(desk, "Left lobe.png")["id"]

    for key, texts in FINDS.items():
        for text in [*texts, cases[key], f"{cases[key][:8].upper()}"]:
            assert search(desk, text) == [cases[key]], text
    assert search(desk, "left lobe") == [quick]
    assert search(desk, "zoe lakowska") == search(desk, "uller") == search(desk, "%z_q\0") == []


@pytest.mark.parametrize("text", ["", "%", "a b c d e f g h i"])
def test_a_search_needs_a_few_words(desk, text):
    assert desk.post("/api/v1/worklist/search", json={"text": text}).status_code == 422


@on_both_databases
@pytest.mark.parametrize(("recent_cases", "common_terms"), [(2, 1), (1000, 1), (1000, 8), (1000, 1000)])
def test_a_search_pages_without_repeats_and_logs_nothing(desk, caplog, monkeypatch, recent_cases, common_terms):
    monkeypatch.setattr("isthmus.app.worklist.search.COMMON_TERMS", common_terms)
    monkeypatch.setattr("isthmus.app.worklist.listing.RECENT_CASES", recent_cases)
    caplog.set_level(logging.INFO)
    sent = [upload(desk, header(PatientID=f"P{n}", PatientName="Annan^Anna"))["id"] for n in range(5)]
    upload(desk, header(PatientID="Q", PatientName="Annan^Anna"))
    upload(desk, header(PatientID="P9", PatientName="Other^Ben"))
    found, cursor = [], None
    for _ in range(3):
        page = desk.post("/api/v1/worklist/search", json={"text": "anna p", "limit": 2, "cursor": cursor}).json()
        found, cursor = found + [each["id"] for each in page["cases"]], page["next_cursor"]

    assert (found, cursor) == (sent[::-1], None)
    assert "/worklist/search" in caplog.text
    assert "anna" not in caplog.text.lower()


@on_both_databases
def test_states_filters_and_counts(desk, idle_service, bearer):
    new, reviewed, signed = (upload(desk, header(**ANNA, StudyDate=f"202{n}0601")) for n in range(3))
    add_nodule(desk, reviewed, 12)
    sign(desk, signed)
    sample = {"id": create_sample_case(idle_service, PHYSICIAN)}
    desk.headers.update(bearer("physician"))
    mixed = upload(desk, header(**ANNA), header(**BEN))

    for filters, expected in [
        ({"state": "new"}, [mixed, sample, new]),
        ({"state": "in_review"}, [reviewed]),
        ({"state": "signed"}, [signed]),
        ({"needs_filing": True}, [mixed]),
        ({"mine": True}, [mixed]),
        ({"since": "2021-06-01", "until": "2022-06-01"}, [signed, reviewed]),
        ({"until": "2021-05-31", "state": "new"}, [new]),
    ]:
        assert [each["id"] for each in desk.get(CASES, params=filters).json()["cases"]] == [c["id"] for c in expected]
        assert search(desk, "anna", **filters) == [each["id"] for each in expected if each is not sample]
    assert desk.get("/api/v1/worklist/counts").json() == {"new": 2, "in_review": 1, "needs_filing": 1}
