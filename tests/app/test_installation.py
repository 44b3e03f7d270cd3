import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

import isthmus.app.factory  # noqa: F401 (imports every table)
from isthmus.app.database import Base
from isthmus.app.installation import open_site
from isthmus.app.problems import SetupError
from isthmus.app.settings import Settings, read_settings
from tests.support.databases import on_both_databases
from tests.support.findings import case_of, finding
from tests.support.installations import files_of, rows_of
from tests.support.servers import free_port


@on_both_databases
def test_migrations_build_exactly_the_declared_tables(site):
    with site.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@on_both_databases
def test_a_database_from_a_newer_release_is_refused_untouched(site):
    with site.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    site.database.close()
    before = files_of(site.storage.root), rows_of(site)
    site.database.close()

    with pytest.raises(SetupError, match="newer Isthmus"):
        open_site(site.settings)

    assert (files_of(site.storage.root), rows_of(site)) == before


def test_a_migration_that_rebuilds_a_sqlite_table_keeps_the_rows_that_refer_to_it(idle_service):
    case_of(idle_service, [finding()])
    before = rows_of(idle_service)

    with (
        idle_service.database.rebuild() as connection,
        Operations(MigrationContext.configure(connection)).batch_alter_table("cases", recreate="always") as cases,
    ):
        cases.alter_column("owner_name", nullable=True)

    assert rows_of(idle_service) == before
    with pytest.raises(SetupError, match="refer to no row"), idle_service.database.rebuild() as connection:
        connection.execute(text("DELETE FROM cases"))
    assert rows_of(idle_service) == before


def test_the_data_directory_is_private_even_if_it_was_not(tmp_path):
    tmp_path.chmod(0o755)

    open_site(Settings(data_dir=tmp_path))

    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


def test_in_a_folder_with_other_things_only_our_own_are_closed(tmp_path):
    (tmp_path / "theirs").touch()
    tmp_path.chmod(0o755)

    site = open_site(Settings(data_dir=tmp_path))

    ours = [path for path in tmp_path.iterdir() if path.is_dir() or path.stat().st_size]
    assert site.storage.sqlite_file in ours
    assert [path for path in ours if path.stat().st_mode & 0o077] == []
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_an_unreachable_database_is_explained_without_its_password(tmp_path):
    url = f"postgresql://isthmus:hunter2@127.0.0.1:{free_port()}/isthmus"

    with pytest.raises(SetupError, match="Cannot use the database") as refusal:
        open_site(Settings(data_dir=tmp_path, database_url=url))

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["nonsense", "mysql://localhost/isthmus"])
def test_only_sqlite_and_postgresql_urls_are_taken(tmp_path, url):
    with pytest.raises(SetupError, match="ISTHMUS_DATABASE_URL must look like"):
        open_site(Settings(data_dir=tmp_path, database_url=url))


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("ISTHMUS_BROKER_URL", "amqp://localhost")

    with pytest.raises(SetupError, match=r"ISTHMUS_BROKER_URL.*redis://"):
        read_settings()
