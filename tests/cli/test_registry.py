import json
import shutil

import pytest
from typer.testing import CliRunner

from isthmus.app.registry.prevalence import set_prevalence
from isthmus.app.registry.versions import active_bundles
from isthmus.cli.main import app
from isthmus.models.bundle import seal
from isthmus.models.simulation.ultrasound import sample_picture
from tests.support.datasets import stored_dataset
from tests.support.versions import CLINICAL, swap_classes, variant, write_labs


@pytest.fixture
def models(site):
    environment = {"ISTHMUS_DATA_DIR": str(site.storage.root), "ISTHMUS_DATABASE_URL": None}
    return lambda *words: CliRunner(env=environment).invoke(app, ["models", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def bundle(site, tmp_path):
    def copy(**changes):
        shipped = active_bundles(site)["nodule"]
        manifest = shipped.manifest.model_copy(update={"version": "ours", **changes})
        return seal(shutil.copytree(shipped.folder, tmp_path / "ours"), manifest, shipped.evidence).folder

    return copy


def active(models):
    return [
        row["version"]
        for row in json.loads(models("list", "--json").stdout)
        if row["active"] and row["task"] == "nodule"
    ]


def test_an_added_model_answers_only_once_it_is_activated(models, bundle):
    before = active(models)

    assert models("add", bundle()).stdout == "ours\n"
    listed = next(row for row in json.loads(models("list", "--json").stdout) if row["version"] == "ours")
    assert listed.items() >= {"task": "nodule", "active": False, "simulated": False, "state": "candidate"}.items()
    assert active(models) == before

    assert models("activate", "ours").exit_code == 0
    assert active(models) == ["ours"]
    assert ["nodule", "ours", "active", "real"] in map(str.split, models("list").stdout.splitlines())


def test_analyze_uses_the_sites_model_and_prevalence(models, bundle, site, tmp_path):
    models("add", bundle())
    models("activate", "ours")
    set_prevalence(site, "nodule", 0.3)
    (picture := tmp_path / "sample.png").write_bytes(sample_picture())

    done = CliRunner(env={"ISTHMUS_DATA_DIR": str(site.storage.root)}).invoke(app, ["analyze", str(picture), "--json"])

    line = json.loads(done.stdout)
    assert (line["model"], line["prevalence"]) == ("ours", 0.3)


def test_a_simulated_model_is_activated_only_in_a_demo(models, bundle, site):
    models("add", bundle(simulated=True))

    refused = models("activate", "ours")
    assert refused.exit_code == 1 and "simulated data" in refused.stderr
    assert active(models) != ["ours"]

    site.mark_as_demo()
    assert models("activate", "ours").exit_code == 0
    assert active(models) == ["ours"]


def test_mistakes_are_named(models, bundle, tmp_path):
    for result, message in [
        (models("add", tmp_path), "is no bundle"),
        (models("add", bundle(task="weather")), "answers weather"),
        (models("activate", "unknown"), "no such model version"),
    ]:
        assert result.exit_code == 1 and message in result.stderr


def test_the_way_from_a_data_set_to_a_rollback_needs_no_server(models, site, tmp_path):
    stored_dataset(site, write_labs(tmp_path / "labs", 70), "Ours")
    models("add", variant(tmp_path / "worse", edit=swap_classes).folder)

    assert json.loads(models("validate", "worse", "Ours", "--json").stdout)["auc"]["high"] < 0.5
    assert "p < 0.001" in models("compare", "worse", CLINICAL).stdout
    assert "significantly worse" in models("activate", "worse").stderr
    assert models("activate", "worse", "--reason", "To see what happens").exit_code == 0
    assert models("rollback", "worse").stdout == f"{CLINICAL} is active again.\n"
    assert "To see what happens" in models("history", "worse").stdout

    assert models("recalibrate", CLINICAL, "Ours", "--name", "fitted").stdout == "fitted\n"
    assert models("export", "fitted", tmp_path / "fitted.zip").exit_code == 0
    assert models("export", CLINICAL, tmp_path / "fitted.zip").exit_code == 1
    assert models("add", tmp_path / "fitted.zip").stdout == "fitted\n"
    assert models("retire", "fitted").exit_code == 0
    assert ["clinical_risk", "fitted", "retired", "real"] in map(str.split, models("list").stdout.splitlines())
    assert [line.split()[0] for line in models("validations").stdout.splitlines()[1:]] == ["fitted", CLINICAL, "worse"]
