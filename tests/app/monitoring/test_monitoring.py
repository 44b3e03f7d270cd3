from datetime import timedelta

import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sqlalchemy import update
from typer.testing import CliRunner

from isthmus.app.cases.creation import create_sample_case, rerun_input
from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.monitoring.tables import ObservedAnswer
from isthmus.app.own_reads.hiding import set_own_read_first
from isthmus.app.own_reads.tables import OwnRead
from isthmus.app.registry.versions import active_bundles
from isthmus.cli.main import app as commands
from tests.support.cases import CASES, PHYSICIAN
from tests.support.databases import on_both_databases
from tests.support.findings import finding, finish_next
from tests.support.outcomes import add_proven_nodule, exam

DOPPLER = {"status": "refused", "reason": "This scan shows colour Doppler. Upload the same view without colour."}


@pytest.fixture
def figures(desk, bearer):
    admin = bearer("admin")

    def read():
        assert desk.get("/admin/monitoring", headers=admin).status_code == 200
        return desk.get("/api/v1/admin/monitoring", headers=admin).json()

    return read


@pytest.fixture
def judged(desk, idle_service):
    """Makes a case with one file for each score. None finds no nodule."""

    def make(*scores, scanner="Acme", **fields):
        case_id = exam(desk, len(scores), Manufacturer=scanner)
        for p in scores:
            zone = p and ("low" if p < 0.3 else "high" if p > 0.7 else "indeterminate")
            finish_next(idle_service, [finding(p, zone)] if p else [], **fields)
        return case_id

    return make


@on_both_databases
def test_volume_refusals_and_queues_count_each_real_input_once(desk, site, idle_service, judged, figures):
    judged(0.2, 0.9)
    refused = judged(None, **DOPPLER)
    judged(None, scanner="", status="unreadable", model=None)
    create_sample_case(idle_service, PHYSICIAN)
    finish_next(idle_service, [finding()])
    rerun_input(idle_service, PHYSICIAN, refused, desk.get(f"{CASES}/{refused}").json()["inputs"][0]["id"], {})
    finish_next(idle_service, [finding()])
    split = judged(0.5)
    with site.database.write() as session:
        session.execute(update(Case).filter_by(id=split).values(hold="split"))
    exam(desk, 2)

    found = figures()
    volume, (refusals,) = found["volume"], found["refusals"]
    assert (volume["cases"], volume["inputs"], volume["unreadable"]) == (4, {"ultrasound": 3}, 1)
    assert list(volume["cases_by_day"].values()) == [0] * 29 + [4]
    assert (refusals["scanner"], refusals["asked"]) == ("Acme", 3)
    assert refusals["reasons"] == {"This scan shows colour Doppler": 1}
    assert [(each["recent"]["cases"], each["recent"]["median"]) for each in found["drift"]] == [(1, 0.9)]
    assert [(each["lane"], each["queued"]) for each in found["queues"] if each["queued"]] == [("quick", 2)]


def test_drift_compares_a_scanner_with_its_own_past_and_a_new_one_with_all(site, judged, figures, monkeypatch):
    for module in ("isthmus.models.evidence.drift", "isthmus.app.monitoring.drift"):
        monkeypatch.setattr(f"{module}.FEWEST_CASES", 8)
    spread = [0.1 + number / 40 for number in range(8)]
    for p in spread:
        judged(p)
    with site.database.write() as session:
        session.execute(update(ObservedAnswer).values(day=now().date() - timedelta(30)))
    for p in spread:
        judged(p)
        judged(p + 0.65, scanner="New")
    judged(0.9, model="another-version")

    drift = {(each["scanner"], each["drift"], each["compared_with"]): each for each in figures()["drift"]}
    assert drift.keys() == {
        ("Acme", "steady", "itself"),
        ("New", "higher", "all_scanners"),
        ("Acme", "too_few", "all_scanners"),
    }
    new = drift["New", "higher", "all_scanners"]
    assert (new["recent"]["zones"]["high"], new["earlier"]["zones"]["low"]) == (8, 8)


@on_both_databases
def test_opinions_meet_outcomes_and_reads_unless_they_would_give_one_away(site, judged, figures, monkeypatch):
    cancers, others = [0.9, 0.8, 0.6, 0.2, None], [0.1, 0.2, 0.25, 0.5, 0.85]
    for result, scores in (("papillary", cancers), ("II", others), ("III", [0.9])):
        for p in scores:
            add_proven_nodule(site, judged(p, p and p / 2), result, files=(0, 1))
    pairs = [("low", "low"), ("low", "low"), ("high", "high"), ("low", "high"), ("no_nodule", "indeterminate")]
    case_id = judged(0.5)
    with site.database.write() as session:
        for reader, (own, model) in [*enumerate(pairs), (3, ("high", "high")), (9, ("low", None))]:
            read = {"reader_id": str(reader), "reader_name": "", "suspicion": own, "model_suspicion": model}
            session.add(OwnRead(case_id=case_id, blind=True, **read))
            session.flush()

    found = figures()
    (measured,), (agreement,) = found["performance"], found["agreement"]
    prior = active_bundles(site)["nodule"].manifest.cohort_prevalence
    assert measured["positives"] == {"low": 1, "indeterminate": 1, "high": 2, "no_opinion": 1}
    assert (measured["sensitivity"]["value"], measured["specificity"]["value"]) == (0.6, 0.6)
    expected = roc_auc_score([1] * 5 + [0] * 5, [p or round(prior, 3) for p in cancers + others])
    assert measured["auc"]["low"] < measured["auc"]["value"] == pytest.approx(expected)
    assert "biopsied" in found["performance_caveat"]
    assert (agreement["reads"], agreement["agreed"]["value"]) == (5, 0.6)
    assert agreement["kappa"] == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    if site.database.is_sqlite:
        monkeypatch.setenv("ISTHMUS_DATA_DIR", str(site.storage.root))
        assert f"{expected:.2f} (" in CliRunner().invoke(commands, ["models", "monitor"]).stdout

    set_own_read_first(site, True)
    found = figures()
    assert found["performance"] == found["agreement"] == found["drift"] == []


@on_both_databases
def test_no_figure_moves_with_an_opinion_that_nobody_has_read(desk, site, judged, figures, bearer, monkeypatch):
    def opinions():
        found = figures()
        return found["drift"], found["performance"]

    def read(case_id, role):
        reply = desk.post(f"/api/v1/exams/{case_id}/reads", json={"suspicion": "low"}, headers=bearer(role))
        return reply.json()[-1]["blind"]

    monkeypatch.setattr("isthmus.app.monitoring.period.FEWEST_SHOWN", 1)
    add_proven_nodule(site, judged(0.1), "II")
    set_own_read_first(site, True)
    before = opinions()

    add_proven_nodule(site, case_id := judged(0.9), "papillary")
    assert all(before) and opinions() == before

    assert read(case_id, "physician")
    [drift], [performance] = opinions()
    assert (drift["recent"]["zones"]["high"], performance["positives"]["high"]) == (1, 1)
    assert not read(case_id, "admin")
    assert read(judged(0.5), "admin")
