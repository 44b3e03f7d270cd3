import json
import shutil
from types import SimpleNamespace

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from isthmus.app import doctor
from isthmus.app.jobs.claims import renew
from isthmus.cli.main import app
from tests.support.cases import store_case
from tests.support.installations import files_of, rows_of
from tests.support.servers import Redis, free_port


def examine(*options, **variables):
    variables = {f"ISTHMUS_{name.upper()}": str(value or "") for name, value in variables.items()}
    done = CliRunner().invoke(app, ["doctor", "--json", *options], env=variables)
    findings = {each["check"]: f"{each['status']}: {each['detail']}" for each in json.loads(done.stdout)}
    assert done.exit_code == any(each.startswith("failed") for each in findings.values())
    return findings


def test_a_sound_installation_passes_unchanged_and_each_fault_is_named(idle_service, monkeypatch):
    site, root = idle_service, idle_service.storage.root
    folder = site.storage.case_folder(store_case(site))
    renew(site, "worker", "quick", None)
    monkeypatch.setattr(doctor, "LOW_FREE_BYTES", 0)
    before = rows_of(site), files_of(root).keys()

    findings = examine("--thorough", data_dir=root)

    assert list(findings) == ["database", "broker", "disk", "models", "workers", "files", "gpu"]
    assert [name for name, found in findings.items() if not found.startswith("ok")] in ([], ["gpu"])
    assert (rows_of(site), files_of(root).keys()) == before

    (folder / "input-0").unlink()
    for weights in site.storage.models.glob("*/*.safetensors"):
        weights.write_bytes(b"rotten")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6, total=10**9))
    findings = examine("--thorough", data_dir=root)

    assert findings["files"].startswith("failed: 1 uploaded files are missing")
    assert findings["disk"].startswith("failed: The disk is full")
    assert findings["models"].startswith("failed") and ".safetensors changed" in findings["models"]


@pytest.mark.parametrize(("revision", "verdict"), [("jobs", "warning: It is of an older"), ("future", "failed")])
def test_another_releases_database_is_left_as_it_is(site, revision, verdict):
    with site.database.write() as session:
        session.execute(text(f"UPDATE alembic_version SET version_num = '{revision}'"))
    site.database.close()
    before = files_of(site.storage.root)

    findings = examine(data_dir=site.storage.root)

    assert findings["database"].startswith(verdict) and findings["models"].startswith("skipped")
    assert files_of(site.storage.root) == before


def test_nothing_is_created_where_nothing_is_installed(tmp_path):
    assert "Nothing is installed" in examine()["database"]
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_postgresql_and_redis_are_asked_and_no_password_is_shown(site, database_url, tmp_path):
    with Redis(tmp_path) as broker:
        findings = examine(data_dir=site.storage.root, database_url=database_url, broker_url=broker.url)
    assert findings["database"].startswith("ok: PostgreSQL") and findings["broker"] == "ok: Redis answers."
    assert findings["workers"].startswith("warning: No worker is running for these lanes: quick, slow")

    careless = f"{database_url}?options=-csynchronous_commit%3Doff"
    assert "would lose acknowledged cases" in examine(data_dir=site.storage.root, database_url=careless)["database"]

    away = f"isthmus:hunter2@127.0.0.1:{free_port()}"
    findings = examine(data_dir=site.storage.root, database_url=f"postgresql://{away}/a", broker_url=f"redis://{away}")
    assert findings["database"].startswith("failed") and findings["broker"].startswith("failed")
    assert "hunter2" not in str(findings)
