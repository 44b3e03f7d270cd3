"""The package as it is installed elsewhere: from a git URL, with no torch and no checkout."""

import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

from packaging.requirements import Requirement

from tests.needs import ROOT, need
from tests.support.cases import post_case
from tests.support.servers import Server


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def lend(requirements, site_packages, extra="", lent=None):
    """Links these installed packages and all that they require. Unpacking and compiling them would take a minute."""
    lent = set() if lent is None else lent
    for each in map(Requirement, requirements):
        if each.marker and not each.marker.evaluate({"extra": extra}):
            continue
        package = metadata.distribution(each.name)
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site_packages / name).exists():
                (site_packages / name).symlink_to(package.locate_file(name))
        for wanted in {"", *each.extras}:
            if (package.name, wanted) not in lent:
                lent.add((package.name, wanted))
                lend(package.requires or [], site_packages, wanted, lent)


def test_an_environment_with_only_the_declared_dependencies_serves_a_frame(tmp_path):
    need(shutil.which("git") and (ROOT / ".git").exists(), "git and a checkout")
    probe = [sys.executable, "-m", "pip", "download", "--no-deps", "--retries", "1", "hatchling"]
    need(subprocess.run(probe, cwd=tmp_path, capture_output=True).returncode == 0, "a package index")
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    [site_packages] = environment.glob("lib/*/site-packages")
    lend(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], site_packages)

    # pip builds a wheel of the last commit, and installs that.
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    run(*pip, "install", "--no-deps", f"git+{ROOT.as_uri()}")
    run(*pip, "check")

    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "isthmus", cwd=ROOT).splitlines()
    assert [name for name in committed if not (site_packages / name).exists()] == []
    assert not (site_packages / "torch").exists()
    with Server(tmp_path, isthmus=environment / "bin" / "isthmus") as server, server.client() as client:
        [result] = post_case(client, wait=60)["results"]
        assert (result["frames"], bool(result["model"])) == (1, True)
        for path in ("/docs/assets/swagger-ui.css", "/sign-in"):
            assert client.get(path, follow_redirects=True).status_code == 200
