"""With the shipped models alone. The recipes' own tests cover the simulated ones."""

import pytest
from sqlalchemy import func, select

from isthmus.app.cases.reading import get_case
from isthmus.app.cases.tables import Case
from isthmus.app.exams.reading import get_exam
from isthmus.app.problems import Problem, SetupError
from isthmus.app.worklist.listing import count_waiting
from isthmus.demo.cases import PHYSICIAN, add_cases, case_id_of
from isthmus.demo.exams import EXAMS
from isthmus.models.training.run import report_nothing
from tests.needs import need_torch
from tests.support.people import signed_in


def interrupt(*_):
    raise KeyboardInterrupt


def test_the_cases_fill_the_pages_although_the_start_was_interrupted(site, desk, monkeypatch):
    need_torch()  # Its extra brings tifffile.
    site.mark_as_demo()
    for step in ("isthmus.worker.runner.analyse", "isthmus.demo.cases.sign", "isthmus.demo.cases.add_outcome"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(step, interrupt)
            add_cases(site, EXAMS, report_nothing)
    with monkeypatch.context() as patch, pytest.raises(SetupError, match="Start again"):
        patch.setattr("isthmus.worker.runner.analyse", lambda *_: 1 / 0)
        add_cases(site, EXAMS, report_nothing)
    add_cases(site, EXAMS, report_nothing)

    case = {exam.key: get_case(site, PHYSICIAN, case_id_of(site, exam.key)) for exam in EXAMS}
    with site.database.read() as session:
        assert session.scalar(select(func.count()).select_from(Case)) == len(EXAMS)
    assert all(each.simulated and each.patient.name.startswith("Simulated patient ") for each in case.values())
    assert {key for key, each in case.items() if any(r.status != "ok" for r in each.results)} == {"refused"}
    assert "Doppler" in case["refused"].results[0].reason
    assert "subtype" in {each.task for each in case["ultrasound"].results[0].unanswered}
    assert case["mri"].results[0].nodule.volume_ml > 1
    assert case["slide"].results[0].whole_slide
    assert [each.zone for each in case["disagreement"].results[1].opinions] == ["high"]
    assert {key for key, each in case.items() if each.state == "signed"} == {"earlier-exam", "signed"}
    assert len(get_exam(site, PHYSICIAN, case["signed"].id)[1].nodules[0].outcomes) == 1
    [nodule] = desk.get(f"/api/v1/exams/{case['later-exam'].id}/history").json()["nodules"]
    assert nodule["changes"][0]["growth"]["significant"]
    assert (count_waiting(site).new, count_waiting(site).in_review) == (6, 1)

    browser = signed_in(desk.app)
    assert "Simulated patient 8" in browser.get("/follow-ups").text
    for each in case.values():
        assert [browser.get(f"/cases/{each.id}{page}").status_code for page in ("", "/report")] == [200, 200]


def test_a_real_installation_gets_no_simulated_patient(site):
    with pytest.raises(Problem, match="Only a demo"):
        add_cases(site, EXAMS, report_nothing)
    assert case_id_of(site, EXAMS[0].key) is None
