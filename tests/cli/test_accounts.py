import pytest
from typer.testing import CliRunner

from isthmus.cli.main import app as commands
from tests.support.people import is_signed_in, new_browser, sign_in, use_link


@pytest.fixture
def run(tmp_path):
    """On the data directory of the `site` fixture, which need not exist yet."""
    env = {"ISTHMUS_DATA_DIR": str(tmp_path / "data"), "ISTHMUS_DATABASE_URL": None}
    return lambda *arguments: CliRunner().invoke(commands, arguments, env=env)


def test_a_token_made_before_the_first_start_works_until_revoked(run, request):
    [token] = run("token", "create", "--name", "PACS", "--role", "client").stdout.splitlines()
    client, headers = request.getfixturevalue("client"), {"Authorization": f"Bearer {token}"}

    assert client.get("/api/v1/cases", headers=headers).status_code == 200
    assert token not in run("token", "list").output
    assert run("token", "revoke", "PACS").exit_code == 0
    assert client.get("/api/v1/cases", headers=headers).status_code == 401
    assert "revoked" in run("token", "list").stdout


def test_a_name_that_two_tokens_share_revokes_neither(run):
    for _ in range(2):
        run("token", "create", "--name", "PACS")

    refused = run("token", "revoke", "PACS")

    assert (refused.exit_code, refused.stderr) == (1, "Error: 2 tokens have this name. Give the id of one.\n")
    assert run("token", "revoke", run("token", "list").stdout.splitlines()[1].split()[0]).exit_code == 0
    assert run("token", "list").stdout.count("active") == 1


def test_a_locked_out_admin_gets_back_in(run, app):
    use_link(new_browser(app), run("user", "create", "--name", "one", "--role", "admin").stdout.strip())
    browser = new_browser(app)
    assert [sign_in(browser, "one", "forgotten").status_code for _ in range(6)][-1] == 429

    use_link(browser, run("user", "reset", "One").stdout.strip(), "other unrelated words")

    assert is_signed_in(browser)
    assert sign_in(browser, "one", "other unrelated words").status_code == 303
    assert run("user", "list").stdout.split()[5:] == ["one", "admin", "active"]
    assert run("user", "reset", "two").exit_code == 1

    run("user", "role", "one", "physician")
    assert browser.get("/admin/users").status_code == 403
    run("user", "disable", browser.get("/api/v1/me").json()["id"])
    assert not is_signed_in(browser)
    run("user", "enable", "one")
    assert sign_in(new_browser(app, "192.0.2.2"), "one", "other unrelated words").status_code == 303
