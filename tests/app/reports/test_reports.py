import json

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from isthmus.app.own_reads.hiding import set_own_read_first
from isthmus.app.registry.prevalence import set_prevalence
from tests.support.cases import CASES, store_case
from tests.support.databases import on_both_databases
from tests.support.findings import case_of, finding, finish_next
from tests.support.patients import (
    ANNA,
    BEN,
    EXAMS,
    TR4,
    add_nodule,
    change,
    describe_nodule,
    header,
    link,
    refile,
    upload,
)
from tests.support.people import signed_in
from tests.support.reports import add_addendum, report_of, section, sign, text_of, write


@pytest.fixture
def case(desk, idle_service):
    """One TR4 nodule of 16 mm, on which the model has even odds."""
    case = {"id": case_of(idle_service, [finding(0.5)])}
    describe_nodule(desk, case, 1, 16, 12, 9)
    return case


def exam_of(desk, service, *files, **options):
    case = upload(desk, *files, **options)
    for _ in files:
        finish_next(service, [])
    return case


def test_the_draft_follows_from_the_exam(desk, case):
    neck = {"finding": "suspicious", "nodes": [{"side": "left", "level": "III", "features": ["no_hilum"]}]}
    change(desk, "PUT", case, "neck", neck).raise_for_status()
    report = report_of(desk, case)

    assert section(report, "nodule-1")["text"].splitlines()[:4] == [
        "Place: right lobe.",
        "Size: 16.0 × 12.0 × 9.0 mm (length × width × depth), 0.90 mL.",
        "Descriptors: solid, hypoechoic, wider than tall, smooth margin, no echogenic foci.",
        "ACR TI-RADS 2017: TR4, moderately suspicious (4 points; risk 5–20%). FNA.",
    ]
    assert section(report, "neck")["text"] == "Suspicious node: left, level III, no fatty hilum."
    assert "FNA of nodule 1 (TR4, 16.0 mm)." in section(report, "impression")["text"]
    # Even odds in a cohort with even odds leave the prevalence.
    assert "malignancy is 10% at this site's prevalence of 10% (50% at" in text_of(desk, case)
    assert [each["version"] for each in report["evidence"]] == ["nodule-1"]
    assert "nodule 1: right lobe" in report["diagram"]["svg"]


def test_what_was_not_entered_is_never_reported_as_normal(desk, idle_service):
    case = {"id": case_of(idle_service, [finding(size_mm=(12, 8))])}
    change(desk, "PATCH", case, "nodules/1", {"width_mm": 30.0, "descriptors": {"composition": "solid"}})
    words = text_of(desk, case)
    assert "Size: width 30.0 mm" in words
    assert "the largest diameter is not confirmed" in words
    assert "solid; echogenicity, shape, margin, echogenic foci not entered" in words
    assert "LYMPH NODES\nNot entered." in words
    assert "No advice for nodule 1" in words
    assert "FNA" not in words


def test_a_measured_shape_says_so_and_no_code_stands_for_a_word(desk, idle_service):
    case = {"id": case_of(idle_service, [finding(size_mm=(12, 8))])}
    assert "Size: not entered; its box in file 1, in no stated plane, is 12.0 × 8.0 mm." in text_of(desk, case)
    descriptors = {"composition": "mixed", "echogenicity": "isoechoic", "margin": "smooth", "foci": []}
    describe_nodule(desk, case, 1, 16, 12, 9, descriptors=descriptors)
    words = section(report_of(desk, case), "nodule-1")["text"]
    assert "wider than tall (by measurement)" in words
    assert "ATA 2015: very low suspicion" in words


def test_a_third_nodule_of_biopsy_size_says_why_it_is_not_biopsied(desk, case):
    add_nodule(desk, case, 20)
    add_nodule(desk, case, 21)
    report = report_of(desk, case)
    assert ["at most two" in section(report, f"nodule-{n}")["text"] for n in (1, 2, 3)] == [True, False, False]


def test_growth_and_a_nodule_that_was_not_found_again_are_reported(desk, idle_service):
    earlier = exam_of(desk, idle_service, header(**ANNA, StudyDate="20240110"))
    later = exam_of(desk, idle_service, header(**ANNA, StudyDate="20250110"))
    add_nodule(desk, earlier, 10, 10, 10)
    add_nodule(desk, earlier, 7, side="left")
    add_nodule(desk, later, 12, 12, 10)
    link(desk, later, earlier).raise_for_status()
    report = report_of(desk, later)
    assert (
        "Nodule 1: right lobe, 12.0 mm, TR4. Since 10 Jan 2024: significant growth"
        in section(report, "impression")["text"]
    )
    assert "Nodule 2 of 10 Jan 2024 (left lobe, 7.0 mm) is linked to no" in section(report, "unmatched")["text"]

    describe_nodule(desk, earlier, 1, 12, 12, 10)
    assert sign(desk, report).status_code == 409


@pytest.mark.parametrize(
    "alter",
    [
        lambda desk, case, site: describe_nodule(desk, case, 1, 16, 12, 9, side="left"),
        lambda desk, case, site: change(desk, "PUT", case, "neck", {"finding": "normal"}),
        lambda desk, case, site: change(desk, "DELETE", case, "nodules/1"),
        lambda desk, case, site: set_prevalence(site, "nodule", 0.3),
        lambda desk, case, site: refile(desk, case, identifier="7").raise_for_status(),
    ],
    ids=["place", "neck", "removed", "prevalence", "patient"],
)
def test_an_edited_text_is_flagged_by_any_later_change_until_it_is_saved_again(desk, case, site, alter):
    key = "nodule-1"
    seen = write(desk, report_of(desk, case), {key: "On the right.\r\nBiopsy.\0"}).json()
    assert (section(seen, key)["outdated"], seen["obstacles"]) == (None, [])

    alter(desk, case, site)
    report = report_of(desk, case)
    assert section(report, key)["text"] == "On the right.\nBiopsy."
    assert "CHECK: the findings have changed" in text_of(desk, case)
    assert [sign(desk, each).status_code for each in (seen, report)] == [409, 409]
    assert write(desk, seen, {key: "Unseen"}).status_code == 409

    assert sign(desk, write(desk, report, {key: "Checked."}).json()).status_code == 201
    assert "Checked." in text_of(desk, case)


def test_the_flag_says_what_changed_and_dropping_the_text_brings_the_draft_back(desk, case):
    write(desk, report_of(desk, case), {"impression": "Mine.", "indication": "A lump."})
    describe_nodule(desk, case, 1, 16, 12, 9, side="left")
    report = report_of(desk, case)
    assert section(report, "impression")["outdated"] == {
        "before": ["Nodule 1 · Place: right lobe.", "Impression · Nodule 1: right lobe, 16.0 mm, TR4."],
        "now": ["Nodule 1 · Place: left lobe.", "Impression · Nodule 1: left lobe, 16.0 mm, TR4."],
    }
    report = write(desk, report, {"impression": None}).json()
    assert "FNA of nodule 1" in section(report, "impression")["text"]
    assert (section(report, "indication")["text"], report["obstacles"]) == ("A lump.", [])


def test_findings_in_no_nodule_are_named_in_the_impression(desk, idle_service):
    case = {"id": case_of(idle_service, [finding(0.9, "high")], [finding()], [])}
    report = report_of(desk, case)
    assert "2 findings of the model, 1 in its high zone" in section(report, "impression")["text"]
    assert "File 3: no nodule was found. That rules out neither" in text_of(desk, case)


def test_two_writers_never_overwrite_each_other(desk, case, bearer):
    report = report_of(desk, case)
    assert write(desk, report, {"gland": "First."}).status_code == 200
    assert write(desk, report, {"gland": "Second."}, headers=bearer("physician")).status_code == 409
    assert section(report_of(desk, case), "gland")["text"] == "First."


@pytest.mark.parametrize("texts", [{"nodule-9": "x"}, {"gland": "x" * 10_001}, {"gland": 7}, {"gland": "\ud800"}])
def test_a_bad_text_is_refused(desk, case, texts):
    report = report_of(desk, case)
    reply = desk.patch(
        f"{EXAMS}/{case['id']}/report?revision={report['revision']}",
        content=json.dumps({"seen": report["fingerprint"], "texts": texts}),
        headers={"Content-Type": "application/json"},
    )
    assert reply.status_code == 422


@on_both_databases
def test_signing_freezes_all_of_it_and_a_change_is_an_addendum(desk, case, site):
    refile(desk, case, identifier="1", name="First Name").raise_for_status()
    assert add_addendum(desk, report_of(desk, case), "Too early.").status_code == 409
    signed = sign(desk, report_of(desk, case)).json()
    words = text_of(desk, case)
    assert signed["signature"]["signer_name"] == "physician-0"
    assert "Preliminary" not in words

    set_prevalence(site, "nodule", 0.4)
    refile(desk, case, identifier="2", name="Second Name").raise_for_status()
    change(desk, "POST", case, "nodules/1/outcomes", {"kind": "cytology", "result": "VI"}).raise_for_status()
    report = report_of(desk, case)
    assert report | {"revision": 0} == signed | {"revision": 0}
    assert text_of(desk, case) == words
    assert (write(desk, report, {"gland": "x"}).status_code, sign(desk, report).status_code) == (409, 409)
    assert change(desk, "PATCH", case, "nodules/1", {"descriptors": TR4}).status_code == 409

    assert add_addendum(desk, report, " \n").status_code == 422
    assert add_addendum(desk, report, "Bethesda VI.").json()["sections"] == signed["sections"]
    assert add_addendum(desk, report, "Unseen.").status_code == 409
    assert "ADDENDUM 1\nBethesda VI." in text_of(desk, case)
    for table in ("signed_reports", "addenda"):
        with pytest.raises(DBAPIError, match="immutable"), site.database.write() as session:
            session.execute(text(f"UPDATE {table} SET signer_name = 'other'"))


def test_an_unfinished_or_held_case_cannot_be_signed(desk, idle_service):
    mixed = exam_of(desk, idle_service, header(**ANNA), header(**BEN))
    waiting = {"id": store_case(idle_service)}
    assert "different patients" in sign(desk, report_of(desk, mixed)).json()["detail"]
    assert "files of different patients" in text_of(desk, mixed)
    assert "still being analysed" in sign(desk, report_of(desk, waiting)).json()["detail"]
    assert desk.get(f"{CASES}/{waiting['id']}/report.pdf").status_code == 409


def test_a_client_reads_its_own_reports_changes_none_and_learns_no_name(desk, idle_service, bearer):
    exam_of(desk, idle_service, header(**ANNA, StudyDate="20240110"))
    physician, client = dict(desk.headers), bearer()
    desk.headers.update(client)
    case = exam_of(desk, idle_service, header(PatientID=ANNA["PatientID"], StudyDate="20250110"))
    report = report_of(desk, case)
    assert [each.status_code for each in (write(desk, report, {}), sign(desk, report))] == [403, 403]
    assert desk.get(f"{CASES}/{case['id']}/report.txt", headers=bearer()).status_code == 404
    preliminary = text_of(desk, case)

    desk.headers.update(physician)
    sign(desk, report_of(desk, case)).raise_for_status()
    assert "Anna" in text_of(desk, case)
    for words in (preliminary, text_of(desk, case, headers=client)):
        assert ("A-100" in words, "Anna" in words, "1970" in words) == (True, False, False)


def test_own_read_first_withholds_even_a_signed_report(desk, case, site):
    report = sign(desk, report_of(desk, case)).json()
    set_own_read_first(site, True)
    urls = [f"{EXAMS}/{case['id']}/report", f"{CASES}/{case['id']}/report.txt", f"{CASES}/{case['id']}/report.pdf"]
    assert [desk.get(url).status_code for url in urls] == [409] * 3
    assert add_addendum(desk, report, "Blind.").status_code == 409
    page = signed_in(desk.app).get(f"/cases/{case['id']}/report")
    assert ("own read" in page.text, "probability" in page.text) == (True, False)


def form_of(report, **fields):
    texts = {f"{kind}:{each['key']}": each["text"] for each in report["sections"] for kind in ("text", "was")}
    return {"revision": report["revision"], "seen": report["fingerprint"], **texts, **fields}


def test_the_page_signs_what_is_typed_in_it(desk, case):
    browser, url = signed_in(desk.app), f"/cases/{case['id']}/report"
    reply = browser.post(url, data=form_of(report_of(desk, case), sign="1", **{"text:gland": "<i>Even</i>"}))
    report = report_of(desk, case)
    assert (reply.status_code, report["signature"]["signer_name"]) == (303, "physician")
    assert [(each["key"], each["text"]) for each in report["sections"] if each["edited_by"]] == [
        ("gland", "<i>Even</i>")
    ]
    assert "&lt;i&gt;Even" in browser.get(url).text


def test_the_page_gives_back_a_refused_text_beside_the_other_writers(desk, case):
    report = report_of(desk, case)
    write(desk, report, {"gland": "Theirs."})
    form = form_of(report, sign="1", **{"text:gland": "Mine."})
    reply = signed_in(desk.app).post(f"/cases/{case['id']}/report", data=form)
    assert (reply.status_code, "Mine." in reply.text, "Theirs." in reply.text) == (409, True, True)
    assert not report_of(desk, case)["signature"]
