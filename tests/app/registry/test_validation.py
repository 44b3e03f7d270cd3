import json

import pytest
from sklearn.metrics import roc_auc_score

from isthmus.app.registry import versions
from isthmus.models.simulation.labs import simulate_labs, write_labs_dataset
from isthmus.models.training.dataset import read_dataset
from tests.support.cases import CASES
from tests.support.datasets import stored_dataset
from tests.support.people import signed_in
from tests.support.reports import report_of, sign, text_of
from tests.support.versions import (
    CLINICAL,
    VALIDATIONS,
    activate,
    done,
    having_seen,
    states,
    validate,
    variant,
    write_labs,
)

CHILDREN = 4


@pytest.fixture
def ours(site, tmp_path):
    """Comes before `admin`, whose worker would race for the import."""

    def columns(number):
        return {"scanner": "<b>Old</b>" if number < 30 else "New"} | ({"age": 9} if number < CHILDREN else {})

    return stored_dataset(site, write_labs(tmp_path / "labs", 90, columns=columns), "Ours")


def roles(admin, version=CLINICAL):
    return [each["role"] for each in admin.get(f"/api/v1/models/{version}/evidence").json()["cohorts"]]


def test_refused_cases_are_counted_and_seen_ones_left_out(ours, admin, app, site, tmp_path):
    seen = [case.fingerprint for case in read_dataset(tmp_path / "labs").cases[-10:]]
    versions.add_version(site, variant(tmp_path / "tuned", edit=having_seen(seen)))

    path = f"{VALIDATIONS}/{validate(admin, 'tuned', ours)}"

    found, scores = admin.get(path).json(), admin.get(f"{path}/scores").json()
    findings, prior = found["findings"], versions.bundle_of(site, "tuned").manifest.priors
    assert (found["cases"], findings["left_out"]["seen"]) == (80, 10)
    assert not {each["fingerprint"] for each in scores} & set(seen)
    assert sum(each["refused"] for each in found["cohort"]["classes"].values()) == CHILDREN == len(findings["unjudged"])

    def auc(some):
        malignant = [(each["outcome"]["probabilities"] or prior)[1] for each in some]
        return pytest.approx(roc_auc_score([each["label"] == "malignant" for each in some], malignant))

    assert found["auc"]["value"] == auc(scores)
    assert [(each["scanner"], each["auc"]["value"]) for each in findings["subgroups"]] == [
        (name, auc([each for each in scores if each["scanner"] == name])) for name in ("New", "<b>Old</b>")
    ]
    judged_benign = [each["outcome"]["probabilities"] for each in scores if each["label"] == "benign"]
    assert findings["worst_errors"][0]["outcome"]["probabilities"] == min(filter(None, judged_benign))
    compared = admin.get("/api/v1/admin/comparisons", params={"first": CLINICAL, "second": "tuned"}).json()[0]
    assert (compared["cases"], compared["auc"]["p_value"]) == ({"benign": 40, "malignant": 40}, 1)
    page = signed_in(app, "admin").get(path.removeprefix("/api/v1")).text
    assert "&lt;b&gt;Old" in page and page.count('class="plot"') == 6


def test_local_evidence_comes_first_but_nothing_changes_a_signed_report(ours, admin, app):
    labs = {"labs": (None, json.dumps(simulate_labs(1, malignant=True)))}
    signed, unsigned = (admin.post(CASES, params={"wait": 60}, files=labs).json() for _ in range(2))
    sign(admin, report_of(admin, signed)).raise_for_status()
    as_signed, draft = (report_of(admin, signed), text_of(admin, signed)), text_of(admin, unsigned)

    admin.put("/api/v1/prevalence/clinical_risk", json={"value": 0.05}).raise_for_status()
    assert text_of(admin, unsigned) != draft
    validation = validate(admin, CLINICAL, ours)

    assert (report_of(admin, signed), text_of(admin, signed)) == as_signed
    assert report_of(admin, unsigned)["evidence"][0]["table"][0][1] == "This hospital (Ours, 90 cases)"
    physician = signed_in(app)
    for page in (physician.get(path).text for path in (f"/cases/{unsigned['id']}", f"/models/{CLINICAL}")):
        assert page.index("This hospital") < page.index("Same hospital")

    admin.patch(f"{VALIDATIONS}/{validation}", json={"local": False}).raise_for_status()
    assert validate(admin, CLINICAL, ours) == validation
    assert roles(admin) == ["same_hospital"]


def test_small_simulated_or_foreign_data_is_not_this_hospitals_evidence(site, tmp_path, request):
    small = stored_dataset(site, write_labs(tmp_path / "small", 19), "Small")
    simulated = stored_dataset(site, write_labs_dataset(tmp_path / "simulated", patients=30), "Simulated")
    foreign = stored_dataset(site, write_labs(tmp_path / "foreign", 30), "Foreign")
    admin = request.getfixturevalue("admin")

    validate(admin, CLINICAL, small)
    validate(admin, CLINICAL, simulated)
    validate(admin, CLINICAL, foreign, local=False)
    assert roles(admin) == ["same_hospital"]

    local = validate(admin, CLINICAL, foreign, local=True)
    assert roles(admin) == ["this_hospital", "same_hospital"]
    assert admin.delete(f"{VALIDATIONS}/{local}").status_code == 204
    assert roles(admin) == ["same_hospital"]
    wrong_kind = admin.post(VALIDATIONS, json={"version": "nodule-1", "dataset_id": small})
    assert wrong_kind.status_code == 422 and "reads ultrasound cases" in wrong_kind.text


def test_recalibrating_makes_a_candidate_that_shows_its_local_evidence_once(ours, admin, site):
    path = f"{VALIDATIONS}/{validate(admin, CLINICAL, ours)}/recalibration"
    assert admin.post(path, json={"version": CLINICAL}).status_code == 409
    assert admin.post(path, json={"version": "../Up"}).status_code == 422

    made = done(admin.post(path, params={"wait": 60}))

    assert states(admin) == {CLINICAL: "active", f"{CLINICAL}-local-1": "candidate"}
    assert roles(admin, made["version"]) == ["this_hospital", "same_hospital"]
    stored = versions.stored_bundle(site, made["version"])
    assert "this_hospital" not in [each.role for each in stored.evidence.cohorts]
    reported = admin.get(f"{VALIDATIONS}/{made['validation_id']}/scores").json()
    assert len(reported) + len(stored.seen() - versions.stored_bundle(site, CLINICAL).seen()) == 90
    assert not {each["fingerprint"] for each in reported} & stored.seen()
    done(activate(admin, made["version"]))
