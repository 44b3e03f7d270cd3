"""Runs the examples of docs/integration.md as they stand, against a server on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys

import pydicom

from tests.models.inputs.samples import scan
from tests.needs import ROOT, need
from tests.support.cases import picture
from tests.support.datasets import written
from tests.support.loopback import new_token, serving
from tests.support.studies import STUDY_UID, image


def examples(language):
    guide = (ROOT / "docs" / "integration.md").read_text()
    assert set(re.findall(r"^```(\w+)$", guide, re.MULTILINE)) == {"sh", "python"}
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL))


def test_the_examples_work(app, site, tmp_path):
    need(shutil.which("curl") and shutil.which("jq"), "curl and jq")
    files = {
        "frame.png": picture(),
        "frame.dcm": image(1, pixels=scan()),
        "study/1.dcm": image(1, study="1.2.3"),
        "exams/first/frame.png": picture(),
        "exams/second/notes.png": b"This is no picture.",
    }
    folder = written(tmp_path / "user", files)

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    with serving(app) as url:
        env = {"PATH": os.environ["PATH"], "URL": url, "TOKEN": new_token(site, "client")}
        role, *shown = run("bash", "-euo", "pipefail", "-c", examples("sh"))
        first, again = (run(sys.executable, "-c", examples("python")) for _ in range(2))

    assert role == "client"
    assert [json.loads(line)["file"] for line in shown[:2]] == ["frame.png", "frame.dcm"]
    assert (folder / "report.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((folder / "report.fhir.json").read_text())["resourceType"] == "Bundle"
    assert pydicom.dcmread(folder / "report.dcm").StudyInstanceUID == STUDY_UID
    assert first == again
    assert first[1].startswith("notes.png unreadable ")
    assert first[2] == "5 cases wait for a physician"  # One each from REST, STOW-RS and FHIR, and two from Python.
