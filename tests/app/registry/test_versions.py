import shutil

import pytest

from isthmus.app.problems import Problem
from isthmus.app.registry import versions
from isthmus.models.bundle import BundleError, seal
from isthmus.worker import runner
from tests.support.cases import finished, post_case
from tests.support.databases import on_both_databases


def variant(site, folder, **changes):
    active = versions.active_bundles(site)["nodule"]
    shutil.copytree(active.folder, folder)
    return seal(folder, active.manifest.model_copy(update=changes), active.evidence)


@on_both_databases
def test_an_upgrade_offers_its_model_and_never_swaps_the_active_one(site, tmp_path, monkeypatch):
    before = versions.active_bundles(site)
    newer = variant(site, tmp_path / "newer", version="newer")
    monkeypatch.setattr(versions, "shipped_bundles", lambda: [newer])

    versions.add_shipped(site)

    assert versions.active_bundles(site) == before
    assert [row.version for row in versions.offered_versions(site)] == ["newer"]
    assert versions.bundle_of(site, "newer").verify().checksum == newer.checksum


def test_a_version_never_changes_its_meaning(site, tmp_path):
    with pytest.raises(Problem, match="already called"):
        versions.add_version(site, variant(site, tmp_path / "same-name", intended_use="Something else"))


def test_a_damaged_bundle_is_not_stored(site, tmp_path):
    damaged = variant(site, tmp_path / "damaged", version="damaged")
    (damaged.folder / "evidence.json").write_text("{}")

    with pytest.raises(BundleError, match=r"evidence\.json"):
        versions.add_version(site, damaged)
    assert "damaged" not in [row.version for row in versions.list_versions(site)]


def test_a_worker_loads_a_new_version_once_and_old_results_keep_theirs(api, site, tmp_path, monkeypatch):
    old = post_case(api, wait=60)
    loaded, load_model = [], runner.load_model
    monkeypatch.setattr(runner, "load_model", lambda bundle, **kw: loaded.append(bundle) or load_model(bundle, **kw))
    versions.add_version(site, variant(site, tmp_path / "next", version="next"))

    versions.activate(site, "next")

    assert [result["model"] for result in post_case(api, "a.png", "b.png", wait=60)["results"]] == ["next"] * 2
    assert [bundle.manifest.version for bundle in loaded] == ["next"]
    old_version = finished(api, old)["results"][0]["model"]
    assert old_version != "next"
    assert api.get(f"/api/v1/models/{old_version}/evidence").status_code == 200
