"""Every release's backup is restored and migrated by this one, and then reads as it did."""

import gzip
import json
import lzma
import tarfile
from importlib.metadata import version

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text

from isthmus.app.factory import create_app
from tests.releases.store import EXPECTED, FOLDER
from tests.support.databases import on_both_databases
from tests.support.installations import restored, rows_of
from tests.support.workers import RecordingDispatcher


def within(now, then):
    """`now` without the fields that came after `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: within(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(within, now, then, strict=True))
    return pytest.approx(now) if isinstance(now, float) else now


def rows_in(backup):
    with tarfile.open(backup) as tar:
        return {
            member.name.removeprefix("tables/").partition(".")[0]: gzip.decompress(tar.extractfile(member).read())
            for member in tar
            if member.name.startswith("tables/")
        }


def test_this_release_is_stored():
    assert (FOLDER / f"{version('isthmus-cds')}.tar.xz").exists(), "Run `python -m tests.releases.store`."


@on_both_databases
@pytest.mark.parametrize("stored", sorted(FOLDER.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_installation_reads_as_it_did(stored, database_url, tmp_path):
    (backup := tmp_path / "backup.tar").write_bytes(lzma.decompress(stored.read_bytes()))

    with restored(backup, tmp_path / "data", database_url) as site:
        rows = rows_of(site)
        assert [table for table, lines in rows_in(backup).items() if len(rows[table]) < lines.count(b"\n") - 1] == []

        expected = json.loads((site.storage.root / EXPECTED).read_text())
        # Never started, so its pending deliveries stay where they are.
        admin = TestClient(create_app(site, RecordingDispatcher()), headers=expected["headers"])
        for path, reply in expected["replies"].items():
            assert within(admin.get(path).json(), reply) == reply
        assert {path: status for path in expected["paths"] if (status := admin.get(path).status_code) != 200} == {}

        # SQLite drops a table's triggers when a migration rebuilds it.
        if site.database.is_sqlite:
            with site.database.read() as session:
                guarded = set(session.scalars(text("SELECT tbl_name FROM sqlite_master WHERE type = 'trigger'")))
            assert guarded >= {"results", "signed_reports", "addenda", "audit_events"}
