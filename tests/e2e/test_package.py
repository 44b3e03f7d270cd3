"""The package as it is installed elsewhere: from a wheel or a git URL, with no torch and no checkout."""

import shutil
import subprocess
import sys
import zipfile

from tests.needs import ROOT, need
from tests.support.cases import post_case
from tests.support.servers import Server


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_serves(environment, folder):
    folder.mkdir()
    with Server(folder, isthmus=environment / "bin" / "isthmus") as server, server.client() as client:
        [result] = post_case(client, wait=60)["results"]
        assert (result["frames"], bool(result["model"])) == (1, True)
        for path in ("/docs/assets/swagger-ui.css", "/sign-in"):
            assert client.get(path, follow_redirects=True).status_code == 200


def test_a_clean_environment_serves_a_frame_from_the_wheel_and_from_a_git_url(tmp_path):
    need(shutil.which("git") and (ROOT / ".git").exists(), "git and a checkout")
    probe = [sys.executable, "-m", "pip", "download", "--no-deps", "--retries", "1", "hatchling"]
    need(subprocess.run(probe, cwd=tmp_path, capture_output=True).returncode == 0, "a package index")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("isthmus_cds-*.whl")
    tracked = run("git", "ls-files", "isthmus", cwd=ROOT).splitlines()
    assert {name for name in tracked if (ROOT / name).exists()} <= set(zipfile.ZipFile(wheel).namelist())

    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    run(*pip, "install", "--no-compile", wheel)
    assert "torch" not in run(*pip, "freeze")
    assert_serves(environment, tmp_path / "from-wheel")

    run(*pip, "uninstall", "--yes", "isthmus-cds")
    run(*pip, "install", f"git+{ROOT.as_uri()}")
    assert_serves(environment, tmp_path / "from-git")
