import fcntl
import io
import os
import random
import stat
import tarfile
from contextlib import closing

import pytest
from sqlalchemy import delete, func, insert, select, text, update
from sqlalchemy.exc import DBAPIError
from typer.testing import CliRunner

from isthmus.app import schema
from isthmus.app.audit.tables import AuditEvent
from isthmus.app.backups import archive, files, restoring, rows
from isthmus.app.backups.making import make_backup
from isthmus.app.backups.restoring import check_backup, restore_backup
from isthmus.app.cases.tables import Case, Input, StoredResult
from isthmus.app.database import now
from isthmus.app.installation import connect_site, open_site
from isthmus.app.jobs.claims import claim_next
from isthmus.app.problems import SetupError
from isthmus.app.registry.tables import Prevalence
from isthmus.app.service import Service
from isthmus.app.storage import lock
from isthmus.cli.main import app as commands
from tests.support.cases import store_case
from tests.support.databases import on_both_databases
from tests.support.findings import case_of, finding
from tests.support.installations import files_of, restored, rows_of, settings_for
from tests.support.workers import RecordingDispatcher


def erase(site, case_id):
    with site.database.write() as session:
        session.execute(delete(Case).filter_by(id=case_id))
    site.storage.discard(site.storage.case_folder(case_id))


def bare_installation(settings, revision="head"):
    """Without models, so that its backup is small."""
    site = connect_site(settings)
    site.storage.prepare()
    with closing(site.database), site.database.rebuild() as connection:
        schema.upgrade(connection, revision)
        connection.execute(insert(Prevalence).values(task="nodule", value=0.25))
    (site.storage.root / "notes").write_text("old")
    return site


@pytest.fixture(scope="module")
def small_backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    make_backup(bare_installation(settings_for(folder / "data")), folder / "backup.tar")
    return folder / "backup.tar"


def test_everything_goes_from_sqlite_to_postgresql_and_back(idle_service, postgres, tmp_path):
    site = idle_service
    first, second = case_of(site, [finding()]), store_case(site, "Grüße 甲状腺.png")
    erase(site, store_case(site))
    with site.database.write() as session:
        session.execute(update(Case).filter_by(id=first).values(split_from=second, age_years=0.1 + 0.2))
    (unknown := site.storage.root / "new folder" / "empty").mkdir(parents=True)
    os.link(site.storage.case_folder(first) / "input-0", unknown.parent / "shared")
    (site.storage.incoming / "half").touch()

    make_backup(site, tmp_path / "sqlite.tar")
    with restored(tmp_path / "sqlite.tar", tmp_path / "there", postgres.new_database()) as there:
        make_backup(there, tmp_path / "postgresql.tar")
        with restored(tmp_path / "postgresql.tar", tmp_path / "back") as back:
            for copy in (there, back):
                assert rows_of(copy) | {"audit_events": None} == rows_of(site) | {"audit_events": None}
                assert files_of(copy.storage.cases) == files_of(site.storage.cases)
                assert files_of(copy.storage.models) == files_of(site.storage.models)
                assert (copy.storage.root / "new folder" / "empty").is_dir()
                assert (copy.storage.root / "new folder" / "shared").stat().st_nlink == 2
                assert not any(copy.storage.incoming.iterdir())
                assert not any(path.stat().st_mode & 0o077 for path in copy.storage.cases.rglob("*"))

                # The erased input had the id 3, and the triggers and foreign keys are in force.
                store_case(Service(copy.settings, copy.database, copy.storage, RecordingDispatcher()))
                erase(copy, second)
                with copy.database.read() as session:
                    assert session.scalars(select(Input.id).order_by(Input.id)).all() == [1, 4]
                with pytest.raises(DBAPIError, match="immutable"), copy.database.write() as session:
                    session.execute(update(StoredResult).values(outcome="changed"))

            with back.database.read() as session:
                trail = select(AuditEvent.what).filter_by(actor_id="command").order_by(AuditEvent.id)
                assert session.scalars(trail).all()[-4:] == ["Backup", "Restore"] * 2
    assert stat.S_IMODE((tmp_path / "sqlite.tar").stat().st_mode) == 0o600


@on_both_databases
def test_a_backup_holds_one_moment_whatever_happens_meanwhile(idle_service, tmp_path, monkeypatch):
    site, real_dump = idle_service, rows.dump
    erased = case_of(site, [finding()])
    store_case(site)
    before, stored = rows_of(site), files_of(site.storage.cases)

    def dump_amid_changes(connection, table, file):
        real_dump(connection, table, file)
        if table == "cases":
            claim_next(site, "quick", "worker").derived_folder.mkdir()
            store_case(site)
            (site.storage.root / "datasets" / "1").mkdir(parents=True)
            erase(site, erased)
            site.storage.empty_discarded()

    monkeypatch.setattr(rows, "dump", dump_amid_changes)
    make_backup(site, tmp_path / "backup.tar")

    assert not site.storage.case_folder(erased).exists()
    assert not any(site.storage.discarded.iterdir())
    with restored(tmp_path / "backup.tar", tmp_path / "copy") as copy:
        assert rows_of(copy) | {"audit_events": None} == before | {"audit_events": None}
        assert files_of(copy.storage.cases) == stored
        assert not any(copy.storage.root.glob("datasets/*"))
        claim_next(copy, "quick", "worker").derived_folder.mkdir()  # It would fail on the later attempt's folder.


@on_both_databases
def test_data_is_replaced_only_when_asked_and_is_then_set_aside(small_backup, tmp_path, database_url):
    site = bare_installation(settings_for(tmp_path / "data", database_url))
    (site.storage.root / "notes").write_text("newer")
    with closing(site.database), site.database.write() as session:
        session.execute(update(Prevalence).values(value=0.5))
    before = files_of(tmp_path)

    with pytest.raises(SetupError, match="already holds data"):
        restore_backup(site, small_backup)
    assert files_of(tmp_path) == before
    with lock(site.storage.use_lock, fcntl.LOCK_SH), pytest.raises(SetupError, match="Stop the server"):
        restore_backup(site, small_backup, replace=True)
    if database_url:
        elsewhere = connect_site(settings_for(tmp_path / "elsewhere", database_url))
        with pytest.raises(SetupError, match="The database already holds data"):
            restore_backup(elsewhere, small_backup)
        with site.database.snapshot(), pytest.raises(SetupError, match="in use"):
            restore_backup(elsewhere, small_backup, replace=True)

    done = restore_backup(site, small_backup, replace=True)

    assert [(folder / "notes").read_text() for folder in (site.storage.root, done.old_folder)] == ["old", "newer"]
    with site.database.read() as session:
        assert session.scalar(select(Prevalence.value)) == 0.25
        if database_url:
            assert session.scalar(text(f"SELECT value FROM {done.old_schema}.prevalences")) == 0.5
        else:
            assert (done.old_folder / "isthmus.db").is_file()


def test_an_open_installation_keeps_a_restore_out(site, small_backup):
    with pytest.raises(SetupError, match="Stop the server"):
        restore_backup(connect_site(site.settings), small_backup, replace=True)


def test_a_restore_that_was_cut_short_is_not_served_and_can_be_run_again(small_backup, tmp_path, monkeypatch):
    site = connect_site(settings_for(tmp_path))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(restoring, "_swap", lambda *_, **__: 1 / 0)
        restore_backup(site, small_backup)

    with pytest.raises(SetupError, match="cut short"):
        open_site(site.settings)
    restore_backup(site, small_backup, replace=True)
    open_site(site.settings)


def test_a_row_that_postgresql_cannot_hold_changes_nothing(small_backup, postgres, tmp_path):
    source = bare_installation(settings_for(tmp_path / "source"))
    target = connect_site(settings_for(tmp_path / "target", postgres.new_database()))
    for name, task in [("nul.tar", "a\0b"), ("long.tar", "Planted" * 10)]:
        with source.database.write() as session:
            session.execute(update(Prevalence).values(task=task))
        make_backup(source, tmp_path / name)
    restore_backup(target, tmp_path / "nul.tar")

    with pytest.raises(SetupError, match="table prevalences: StringDataRightTruncation"):
        restore_backup(target, tmp_path / "long.tar", replace=True)

    with target.database.read() as session:
        assert session.scalar(select(Prevalence.task)) == "a\N{REPLACEMENT CHARACTER}b"
    assert [path.name for path in files.data_in(target.storage) if path.is_file()] == ["notes"]
    assert not (target.storage.restore_mark.exists() or (target.storage.root / files.STAGING).exists())


def test_any_damage_is_refused_with_nothing_touched(small_backup, tmp_path):
    whole, chance = small_backup.read_bytes(), random.Random(0)
    with tarfile.open(small_backup) as tar:
        members = tar.getmembers()
    # The rest is padding.
    used = [
        place for each in members for place in (each.offset, *range(each.offset_data, each.offset_data + each.size))
    ]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in chance.sample(used, 60)]
    cut = [whole[:at] for at in (0, members[-1].offset, *chance.sample(used, 30))]
    lacking = whole[: members[3].offset] + whole[members[4].offset :]

    for content in (*flipped, *cut, lacking, chance.randbytes(4096)):
        (tmp_path / "damaged.tar").write_bytes(content)
        with pytest.raises(SetupError, match=r"damaged|newer"):
            restore_backup(connect_site(settings_for(tmp_path / "data")), tmp_path / "damaged.tar")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("header", "name", "refusal"),
    [
        ({"format": archive.FORMAT + 1}, "files/a", "newer Isthmus"),
        ({"revision": "future"}, "files/a", "newer Isthmus"),
        ({}, "files/../outside", "damaged"),
        ({}, "files//outside", "damaged"),
        ({}, "files/isthmus.db", "damaged"),
    ],
)
def test_a_whole_backup_is_still_refused_if_it_is_newer_or_names_no_place_of_ours(tmp_path, header, name, refusal):
    fields = {"release": "9", "revision": schema.revisions()[-1], "created_at": now(), "last_ids": {}} | header
    with (tmp_path / "backup.tar").open("wb") as file:
        writer = archive.Writer(file, archive.Header(**fields))
        writer.add_file(name, io.BytesIO(b"x"), 1)
        writer.finish()

    with pytest.raises(SetupError, match=refusal):
        restore_backup(connect_site(settings_for(tmp_path / "data")), tmp_path / "backup.tar")

    assert [path.name for path in tmp_path.iterdir()] == ["backup.tar"]


def test_an_older_database_is_backed_up_as_it_is_and_migrated_when_restored(tmp_path):
    site = bare_installation(settings_for(tmp_path / "data"), "registry")

    make_backup(site, tmp_path / "backup.tar")

    with site.database.snapshot() as connection:
        assert schema.revision_of(connection) == check_backup(tmp_path / "backup.tar").header.revision == "registry"
    copy = connect_site(settings_for(tmp_path / "copy"))
    restore_backup(copy, tmp_path / "backup.tar")
    with copy.database.snapshot() as connection:
        assert schema.revision_of(connection) == schema.revisions()[-1]
        assert connection.scalar(select(func.sum(Prevalence.value))) == 0.25


def test_the_commands_say_what_they_did_and_why_not(small_backup, tmp_path):
    def run(*arguments, code):
        done = CliRunner().invoke(commands, list(map(str, arguments)))
        assert done.exit_code == code, done.output
        return done.output

    folder, file = tmp_path / "no-installation", tmp_path / "backup.tar"
    assert "There is no installation" in run("backup", file, code=1)
    assert "It is whole" in run("restore", "--check", small_backup, code=0)
    assert not any(tmp_path.iterdir())

    assert "Restored the backup of" in run("restore", small_backup, code=0)
    assert "cannot lie in the data directory" in run("backup", folder / "backup.tar", code=1)
    assert "Wrote the database" in run("backup", file, code=0)
    assert "exists already" in run("backup", file, code=1)
    run("backup", "--replace", file, code=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.tar", "no-installation"]
