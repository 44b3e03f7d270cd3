import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sqlalchemy import delete

from isthmus.app.cases.tables import Case
from isthmus.app.own_reads.hiding import set_own_read_first
from isthmus.app.problems import Problem
from isthmus.app.registry import previews, promotion, versions
from isthmus.app.validation.reading import list_validations
from isthmus.app.validation.recording import delete_validation, set_local
from isthmus.app.validation.starting import start_validation
from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.evidence.summary import Estimate, Evidence
from isthmus.models.simulation.labs import simulate_labs
from isthmus.models.validation.scores import read_scores, summarise, write_scores
from tests.support.cases import CASES
from tests.support.datasets import stored_dataset
from tests.support.people import signed_in
from tests.support.versions import CLINICAL, MODELS, activate, done, states, swap_classes, validate, variant, write_labs
from tests.support.workers import run_chores

SHIPPED = Bundle.open(SHIPPED_FOLDER / CLINICAL)


def history(admin, version):
    return admin.get(f"{MODELS}/{version}/history").json()


def post_labs(admin, seed):
    labs = json.dumps(simulate_labs(seed, malignant=seed % 2))
    return admin.post(CASES, params={"wait": 60}, files={"labs": (None, labs)}).json()


def opinion(case):
    return case["results"][0]["opinions"][0]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)  # The commands' test does it on SQLite.
def test_a_worse_version_needs_a_reason_and_one_step_takes_it_back(site, tmp_path, request):
    dataset = stored_dataset(site, write_labs(tmp_path / "labs", 60))
    admin = request.getfixturevalue("admin")
    versions.add_version(site, variant(tmp_path / "worse", edit=swap_classes))
    validate(admin, "worse", dataset)

    for body in ({}, {"reason": "  ok" + " " * 20}):
        refused = activate(admin, "worse", **body)
        assert refused.status_code == 409 and "significantly worse" in refused.text and "DeLong" in refused.text
    assert states(admin) == {CLINICAL: "active", "worse": "candidate"}

    done(activate(admin, "worse", reason="The lab swapped its codes."))
    assert states(admin) == {CLINICAL: "retired", "worse": "active"}
    assert history(admin, "worse")[0]["reason"] == "The lab swapped its codes."
    meanwhile = post_labs(admin, 1)

    assert admin.post(f"{MODELS}/worse/rollback").json() == {"active": CLINICAL}
    assert admin.post(f"{MODELS}/worse/rollback").status_code == 409
    assert states(admin) == {CLINICAL: "active", "worse": "retired"}
    assert opinion(post_labs(admin, 1))["model"] == CLINICAL
    assert opinion(admin.get(f"{CASES}/{meanwhile['id']}").json())["model"] == "worse"
    assert [each["action"] for each in history(admin, "worse")] == ["rolled_back", "activated", "validated", "added"]


def test_activation_needs_ten_held_out_cases_of_each_class(idle_service, tmp_path):
    site, scores = idle_service, read_scores(SHIPPED)
    few = [each for label in SHIPPED.manifest.classes for each in [s for s in scores if s.label == label][:9]]
    evidence = Evidence(cohorts=[summarise(few, SHIPPED.manifest, "Few", "same_hospital")])
    versions.add_version(site, variant(tmp_path / "few", evidence=evidence))
    assert promotion.assess(site, "few").obstacles == [promotion.TOO_FEW_CASES]

    for name, cases, fit in (("nine each", 18, False), ("ten each", 20, True)):
        start_validation(site, "few", stored_dataset(site, write_labs(tmp_path / name, cases), name))
        assert "under way" in promotion.assess(site, "few").obstacles[0]
        run_chores(site)
        assert promotion.assess(site, "few").obstacles == [promotion.TOO_FEW_CASES] * (not fit)

    # With no evidence of its own, it shows even a validation from elsewhere, which then cannot be deleted.
    versions.activate(site, "few")
    only = list_validations(site, "few")[0].id
    set_local(site, only, False)
    first = versions.bundle_of(site, "few").evidence.cohorts[0]
    assert (first.name, first.role) == ("ten each", "other_hospital")
    with pytest.raises(Problem, match="only evidence"):
        delete_validation(site, only, "admin")


def test_without_common_cases_intervals_that_lie_apart_still_need_a_reason(site, tmp_path):
    def with_auc(name, high):
        cohort = SHIPPED.evidence.cohorts[0].model_copy(update={"auc": Estimate(value=0.6, low=0.5, high=high)})
        bundle = variant(
            tmp_path / name, evidence=Evidence(cohorts=[cohort]), edit=lambda folder: write_scores(folder, [], "ab")
        )
        versions.add_version(site, bundle)
        return promotion.assess(site, name)

    assert "though on other cases" in with_auc("apart", 0.7).worse[0]
    assert with_auc("overlapping", 0.8).worse == []


def test_a_version_that_fails_its_self_test_never_answers(admin, site, tmp_path):
    def spoil_weights(folder):
        weights = load_file(path := folder / "finder.safetensors")
        save_file({name: each * np.nan for name, each in weights.items()}, path)

    broken_forest = variant(tmp_path / "no-forest", edit=lambda folder: (folder / "forest.safetensors").write_text("x"))
    before = versions.active_bundles(site)
    for bundle, cause in (
        (broken_forest, "failed its self-test"),
        (variant(tmp_path / "no-numbers", "nodule-1", edit=spoil_weights), "values that are no numbers"),
    ):
        versions.add_version(site, bundle)
        job = activate(admin, bundle.manifest.version).json()
        assert job["state"] == "failed" and cause in job["error"]
        assert history(admin, bundle.manifest.version)[0]["action"] == "self_test_failed"
    assert versions.active_bundles(site) == before


def test_a_withdrawn_model_stays_withdrawn_but_ultrasound_keeps_one(desk, bearer, site):
    desk.headers.update(bearer("admin"))

    assert desk.post(f"{MODELS}/{CLINICAL}/rollback").json() == {"active": None}
    assert desk.post(f"{MODELS}/nodule-1/rollback").status_code == 409
    assert desk.post(f"{MODELS}/nodule-1/retirement").status_code == 409
    versions.add_shipped(site)

    assert list(versions.active_bundles(site)) == ["nodule"]


def test_a_preview_lists_exactly_the_cases_that_activation_then_changes(admin, app, site, tmp_path):
    versions.add_version(site, variant(tmp_path / "other", edit=swap_classes))
    assert admin.post(f"{MODELS}/other/preview").status_code == 409
    cases = [post_labs(admin, seed) for seed in range(7)]

    done(admin.post(f"{MODELS}/other/preview", params={"wait": 60}, json={"inputs": 6}))

    changes = admin.get(f"{MODELS}/other/preview").json()["changes"]
    assert [admin.get(f"{CASES}/{each['id']}").json() for each in cases] == cases
    browser = signed_in(app, "admin")
    assert f"/cases/{changes[0]['case_id']}" in browser.get("/admin/models/other").text
    set_own_read_first(site, True)
    hidden = admin.get(f"{MODELS}/other/preview").json()
    assert (hidden["changes"], hidden["counts"], hidden["hidden"]) == ([], {}, 6)
    assert "that you have not read" in browser.get("/admin/models/other").text
    set_own_read_first(site, False)

    versions.activate(site, "other")
    zones = {cases[n]["id"]: (opinion(cases[n])["zone"], opinion(post_labs(admin, n))["zone"]) for n in range(1, 7)}
    listed = {each["case_id"]: (each["before"], each["after"]) for each in changes}
    assert listed and listed == {case: pair for case, pair in zones.items() if pair[0] != pair[1]}

    with site.database.write() as session:
        session.execute(delete(Case))
    assert admin.get(f"{MODELS}/other/preview").status_code == 404


def test_a_previews_totals_leave_out_unread_cases_and_uploads_that_were_split(admin, site, tmp_path, monkeypatch):
    monkeypatch.setattr(previews, "FEWEST_HIDDEN_TO_COUNT", 1)
    versions.add_version(site, variant(tmp_path / "other", edit=swap_classes))
    _, split = post_labs(admin, 0), post_labs(admin, 1)
    set_own_read_first(site, True)
    post_labs(admin, 2)
    with site.database.write() as session:
        session.get(Case, split["id"]).hold = "split"

    done(admin.post(f"{MODELS}/other/preview", params={"wait": 60}))

    preview = admin.get(f"{MODELS}/other/preview").json()
    assert (preview["inputs"], sum(sum(each.values()) for each in preview["counts"].values())) == (2, 1)
