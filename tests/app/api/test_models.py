import pytest

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.creation import create_sample_case
from tests.support.cases import CASES, finished


@pytest.fixture
def admin(client, bearer):
    client.headers.update(bearer("admin"))
    return client


def sample(admin, service):
    return finished(admin, {"id": create_sample_case(service, Caller(id="a", name="a", role="admin"))})


def odds(probability):
    return probability / (1 - probability)


def test_a_new_prevalence_restates_old_results_and_moves_no_zone(admin, service):
    case = sample(admin, service)

    assert admin.put("/api/v1/prevalence/nodule", json={"value": 0.5}).json() == {"nodule": 0.5}

    [before], [after] = case["results"], admin.get(f"{CASES}/{case['id']}").json()["results"]
    assert (before["prevalence"], after["prevalence"]) == (0.1, 0.5)
    assert odds(after["p_malignant"]) == pytest.approx(9 * odds(before["p_malignant"]))
    assert (after["zone"], after["p_cohort"]) == (before["zone"], before["p_cohort"])


def test_only_an_admin_sets_a_prevalence_and_only_a_possible_one(admin, bearer):
    for task, value, status in [
        ("nodule", 10, 422),
        ("nodule", 0, 422),
        ("nodule", "nan", 422),
        ("x", 0.1, 404),
    ]:
        assert admin.put(f"/api/v1/prevalence/{task}", json={"value": value}).status_code == status
    assert admin.put("/api/v1/prevalence/nodule", json={"value": 0.2}, headers=bearer("physician")).status_code == 403
    assert admin.get("/api/v1/prevalence").json() == {"nodule": 0.1}


def test_a_client_can_read_the_evidence_of_the_active_model(api):
    [model] = [each for each in api.get("/api/v1/models").json() if each["task"] == "nodule"]
    url = f"/api/v1/models/{model['version']}"

    assert model["active"]
    assert api.get(url).json()["positive_class"] == "malignant"
    assert api.get(f"{url}/evidence").json()["cohorts"][0]["auc"]["value"] > 0.5
    assert api.get("/api/v1/models/unknown").status_code == 404
