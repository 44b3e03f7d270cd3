"""The physician's reading through REST, on results that are made up."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from fastapi.testclient import TestClient

from isthmus.app.cases.creation import rerun_input
from isthmus.app.cases.tables import Case
from isthmus.app.exams import reading
from isthmus.app.exams.editing import editing
from isthmus.app.exams.views import ExamView
from isthmus.app.labs.correcting import set_labs
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import active_bundles, add_version
from isthmus.app.worklist.states import mark_signed
from isthmus.models.bundle import seal
from isthmus.models.inputs.labs.parsing import read_columns
from tests.support.cases import PHYSICIAN, store_case
from tests.support.databases import on_both_databases
from tests.support.findings import ELSEWHERE, case_of, finding, finish_next
from tests.support.people import signed_in

TR4 = {"composition": "solid", "echogenicity": "hypoechoic", "shape": "wider_than_tall", "margin": "smooth", "foci": []}


class Exam:
    """One physician's hold on an exam, with the revision that they last saw."""

    def __init__(self, client, case_id):
        self.client, self.id = client, case_id
        self.read()

    def read(self):
        self.seen = self.client.get(f"/api/v1/exams/{self.id}").raise_for_status().json()
        return self.seen

    def send(self, method, path, **body):
        url = f"/api/v1/exams/{self.id}/{path}?revision={self.seen['revision']}"
        reply = self.client.request(method, url, json=body or None)
        if reply.is_success:
            self.seen = reply.json()
        return reply

    def change(self, method, path, **body):
        reply = self.send(method, path, **body)
        assert reply.is_success, reply.text
        return self.nodule

    def describe(self, **body):
        return self.change("PATCH", "nodules/1", **body)

    def loose(self, place=0):
        return {key: self.seen["ungrouped"][place]["picture"][key] for key in ("result_id", "finding")}

    @property
    def nodule(self):
        return next(iter(self.seen["nodules"]), None)


@pytest.fixture
def physician(app, bearer):
    return TestClient(app, headers=bearer("physician"))


@pytest.fixture
def exam_of(physician, idle_service):
    return lambda *files, **fields: Exam(physician, case_of(idle_service, *files, **fields))


def run_again(service, exam):
    rerun_input(service, PHYSICIAN, exam.id, exam.nodule["views"][0]["input_id"], {})


def test_a_single_finding_is_nodule_1_with_nothing_filled_in(exam_of):
    exam = exam_of([finding(0.9, size_mm=(12, 8))], [])

    assert (exam.seen["state"], exam.nodule["number"], exam.seen["ungrouped"]) == ("new", 1, [])
    # Odds of 9 at even odds are odds of 1 at a prevalence of 10%.
    assert exam.nodule["opinion"]["p_malignant"] == pytest.approx(0.5)
    assert not any(exam.nodule["descriptors"].values())
    assert exam.nodule["size"]["largest_mm"] is None
    assert ExamView.model_validate(exam.seen).model_dump(mode="json") == exam.seen


def test_a_removed_proposal_stays_away(exam_of):
    exam = exam_of([finding()])

    assert exam.change("DELETE", "nodules/1") is None
    assert (exam.seen["state"], len(exam.seen["ungrouped"])) == ("in_review", 1)


def test_nothing_is_proposed_before_every_file_is_analysed(physician, idle_service):
    case_id = store_case(idle_service, "a.png", "b.png")
    finish_next(idle_service, [finding()])

    assert Exam(physician, case_id).nodule is None


@on_both_databases
def test_two_planes_give_three_diameters_a_shape_and_one_opinion(exam_of):
    exam = exam_of([finding(0.9, size_mm=(10, 15))], [finding(0.5, size_mm=(20, 14))])
    assert exam.nodule is None

    exam.change("POST", "nodules", view=exam.loose() | {"plane": "transverse"})
    nodule = exam.change("POST", "nodules/1/views", **exam.loose(), plane="longitudinal")

    assert list(nodule["size"].values()) == [20, 10, 15, 20, pytest.approx(1.571, abs=5e-4)]
    assert nodule["descriptors"]["shape"] == "taller_than_wide"
    assert nodule["measured"] == ["length_mm", "width_mm", "depth_mm", "shape"]
    assert nodule["opinion"]["p_cohort"] == pytest.approx(0.75)
    assert "single frames" in nodule["opinion_note"]
    assert exam.change("DELETE", "nodules/1/views/1")["descriptors"]["shape"] is None


def test_an_unknown_scale_gives_a_shape_in_true_proportions_and_no_size(exam_of):
    # The box is 60 pixels wide and 40 tall, and a pixel is twice as tall as it is wide.
    exam = exam_of([finding()], pixel_aspect=2)

    nodule = exam.change("PATCH", "nodules/1/views/1", plane="transverse")

    assert (nodule["descriptors"]["shape"], nodule["size"]["largest_mm"]) == ("taller_than_wide", None)
    assert exam.describe(descriptors={"shape": "wider_than_tall"})["measured"] == []


def test_advice_needs_the_largest_diameter_confirmed(exam_of):
    exam = exam_of([finding(size_mm=(12, 8))])
    exam.change("PATCH", "nodules/1/views/1", plane="transverse")

    def advice(**change):
        return exam.describe(**change)["guidelines"]["acr"]["advice"]

    assert advice(descriptors=TR4) is None
    assert exam.seen["plan"]["sentences"] == ["No advice for nodule 1: its largest diameter is not confirmed."]
    assert "is 12.0 mm" in exam.send("PATCH", "nodules/1", confirmed_mm=8).json()["detail"]
    assert advice(confirmed_mm=12) == "follow_up"
    assert advice(length_mm=11) == "follow_up"
    assert advice(length_mm=16) is None
    assert advice(length_mm=11) is None
    assert advice(length_mm=16, confirmed_mm=16) == "fna"


def test_a_larger_view_withdraws_the_advice(exam_of):
    exam = exam_of([finding(size_mm=(12, 8))], [finding(size_mm=(18, 8))])
    exam.change("POST", "nodules", view=exam.loose() | {"plane": "transverse"})
    exam.describe(descriptors=TR4, confirmed_mm=12)

    nodule = exam.change("POST", "nodules/1/views", **exam.loose(), plane="longitudinal")

    assert (nodule["confirmed_mm"], nodule["guidelines"]["acr"]["advice"]) == (None, None)


def test_a_view_survives_a_new_run_and_what_was_confirmed_stays(exam_of, idle_service):
    exam = exam_of([finding(0.2, size_mm=(12, 8))])
    exam.change("PATCH", "nodules/1/views/1", plane="transverse")
    exam.describe(confirmed_mm=12)
    outdated = exam.nodule["views"][0]["picture"]["result_id"]

    run_again(idle_service, exam)
    exam.read()
    assert (exam.nodule["views"][0]["state"], exam.nodule["opinion"]) == ("pending", None)

    finish_next(idle_service, [finding(0.9, box=ELSEWHERE), finding(0.3, box=(104, 118, 170, 163), size_mm=(13, 9))])
    exam.read()
    assert (exam.nodule["views"][0]["findings"], exam.nodule["opinion"]["p_cohort"]) == ([2], 0.3)
    assert (exam.nodule["confirmed_mm"], exam.loose()["finding"]) == (12, 1)
    assert exam.send("POST", "nodules", view={"result_id": outdated, "finding": 1}).status_code == 409
    assert len(exam.read()["nodules"]) == 1

    run_again(idle_service, exam)
    finish_next(idle_service, [finding(0.9, box=ELSEWHERE)])
    exam.read()
    assert (exam.nodule["views"][0]["state"], exam.nodule["opinion"]) == ("lost", None)
    assert "does not mean benign" in exam.nodule["opinion_note"]


def test_two_models_are_never_averaged(exam_of, idle_service, tmp_path):
    exam = exam_of([finding(0.2)], [finding(0.9)])
    exam.change("POST", "nodules", view=exam.loose())
    exam.change("POST", "nodules/1/views", **exam.loose())
    bundle = active_bundles(idle_service)["nodule"]
    (folder := tmp_path / "next").mkdir()
    manifest = bundle.manifest.model_copy(update={"version": "next", "networks": {}})
    add_version(idle_service, seal(folder, manifest, bundle.evidence))

    run_again(idle_service, exam)
    finish_next(idle_service, [finding(0.3)], model="next")

    exam.read()
    assert [exam.nodule["opinion"][key] for key in ("model", "p_cohort", "views")] == ["next", 0.3, 1]
    assert "left out" in exam.nodule["opinion_note"]


def test_a_finding_that_stays_in_place_through_a_loop_is_one_view_of_one_nodule(exam_of):
    exam = exam_of([finding(0.1, frame=frame) for frame in (0, 10, 20)], reasons=[None] * 3)
    exam.change("POST", "nodules")

    assert (exam.nodule["opinion"]["views"], exam.nodule["opinion"]["p_cohort"]) == (3, 0.1)
    taken = {"result_id": exam.nodule["views"][0]["picture"]["result_id"], "finding": 2}
    assert "a view of nodule 1" in exam.send("POST", "nodules/2/views", **taken).json()["detail"]


def test_a_refused_change_changes_nothing(exam_of):
    exam = exam_of([finding()])
    exam.describe(descriptors={"composition": "solid"}, side="left", level="upper")
    before = exam.seen

    for body in ({"descriptors": {"echogenicity": "anechoic"}}, {"side": "isthmus", "level": "upper"}, {"size": 3}):
        assert exam.send("PATCH", "nodules/1", **body, width_mm=5).status_code == 422
    assert exam.send("PATCH", "nodules/2", side="left").status_code == 404
    assert exam.read() == before
    assert exam.describe(side="isthmus")["place"] == "isthmus"


@on_both_databases
def test_of_several_edits_at_one_revision_only_one_is_saved(exam_of, physician):
    case_id = exam_of([finding()]).id
    rivals = {mm: Exam(physician, case_id) for mm in (11, 12, 13, 14)}

    with ThreadPoolExecutor(len(rivals)) as pool:
        replies = list(pool.map(lambda mm: rivals[mm].send("PATCH", "nodules/1", width_mm=mm), rivals))

    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
    winner, loser = (next(reply.json() for reply in replies if reply.status_code == code) for code in (200, 409))
    assert Exam(physician, case_id).seen == winner
    assert loser["detail"].startswith(f"{winner['edited_by']} has changed this case")


@on_both_databases
def test_a_signed_case_takes_outcomes_and_nothing_else(exam_of, idle_service):
    exam = exam_of([finding()])
    with editing(idle_service, PHYSICIAN, exam.id, 0) as edit:
        mark_signed(idle_service, edit.session, PHYSICIAN, edit.case)
    exam.read()

    assert exam.send("PATCH", "nodules/1", side="left").status_code == 409
    assert exam.send("PUT", "neck", finding="normal").status_code == 409
    with pytest.raises(Problem, match="signed"):
        run_again(idle_service, exam)
    with pytest.raises(Problem, match="signed"):
        set_labs(idle_service, PHYSICIAN, exam.id, read_columns({"age": "40"}))

    cytology = exam.change("POST", "nodules/1/outcomes", kind="cytology", result="FLUS", taken_on="2020-01-02")
    assert (cytology["outcomes"][0]["result"], cytology["truth"]) == ("III", None)
    pathology = exam.change("POST", "nodules/1/outcomes", kind="pathology", result="papillary")
    assert pathology["truth"] == "malignant"
    withdrawn = exam.change("DELETE", f"nodules/1/outcomes/{pathology['outcomes'][1]['id']}")
    assert (len(withdrawn["outcomes"]), withdrawn["truth"], exam.seen["state"]) == (2, None, "signed")


def test_outcomes_go_by_the_day_of_the_sample_and_guard_their_nodule(exam_of):
    exam = exam_of([finding()])
    enter = partial(exam.send, "POST", "nodules/1/outcomes", kind="cytology")

    enter(result=2, taken_on="2021-01-01")
    enter(result=3, taken_on="2020-01-01")

    assert exam.nodule["truth"] == "benign"
    assert exam.send("DELETE", "nodules/1").status_code == 409
    assert "VI (malignant)" in enter(result="papillary").json()["detail"]
    assert "future" in enter(result="II", taken_on="2999-01-01").json()["detail"]


def test_a_suspicious_node_advises_biopsy_with_no_nodule(exam_of):
    exam = exam_of([])

    exam.change("PUT", "neck", finding="suspicious", nodes=[{"side": "left", "level": "IV", "short_axis_mm": 9}])

    assert exam.seen["plan"]["node_fna"]
    assert exam.send("PUT", "neck", finding="normal", nodes=exam.seen["neck"]["nodes"]).status_code == 422


def store(site, exam, **columns):
    with site.database.write() as session:
        for name, value in columns.items():
            setattr(session.get(Case, exam.id), name, value)


@pytest.mark.parametrize("known", [{"age_years": 17.9}, {"age_years": 40, "labs": {"age_years": 12}}])
def test_a_child_gets_neither_advice_nor_a_number(site, exam_of, known):
    exam = exam_of([finding()])
    store(site, exam, **known)

    nodule = exam.describe(descriptors=TR4, width_mm=30, confirmed_mm=30)

    assert (nodule["guidelines"]["acr"]["advice"], nodule["opinion"], nodule["views"][0]["opinion"]) == (None,) * 3
    assert "for adults" in exam.seen["plan"]["sentences"][0]


def test_a_low_tsh_keeps_the_category_and_puts_scintigraphy_first(site, exam_of):
    exam = exam_of([finding()])
    store(site, exam, labs=read_columns({"TSH (mIU/L)": "<0.01"}).model_dump(mode="json"))

    assert exam.describe(descriptors=TR4, width_mm=15, confirmed_mm=15)["guidelines"]["acr"]["category"] == "TR4"
    assert exam.seen["plan"]["scintigraphy_first"]


def test_a_client_sees_no_exam_of_another(exam_of, physician, bearer):
    assert physician.get(f"/api/v1/exams/{exam_of([]).id}", headers=bearer()).status_code == 404


def test_the_page_says_disagreement_and_keeps_a_note_as_text(app, exam_of):
    exam = exam_of([finding(0.9999, "high")])
    exam.describe(descriptors={"composition": "cystic"}, side="left")
    exam.change("POST", "nodules/1/outcomes", kind="cytology", result="II", note="<b id=typed>")

    page = signed_in(app).get(f"/cases/{exam.id}").text

    assert "The model and the guidelines disagree" in page
    assert "Thyroid diagram, nodule 1: left lobe" in page
    assert "&lt;b id=typed&gt;" in page


def test_hidden_opinions_show_nowhere_on_the_page_or_in_the_exam(app, exam_of, monkeypatch):
    exam = exam_of([finding(0.9999, "high")], [finding(0.0001, "low")])
    exam.change("POST", "nodules", view=exam.loose())
    exam.describe(descriptors={"composition": "cystic"})
    browser = signed_in(app)

    def telling():
        shown = browser.get(f"/cases/{exam.id}").raise_for_status().text + str(exam.read())
        return set(re.findall("zone-high|zone-low|99%|this-case|guidelines disagree|p_cohort", shown))

    assert len(telling()) == 6
    monkeypatch.setattr(reading, "read_exam", partial(reading.read_exam, hide_opinions=True))
    assert telling() == set()
