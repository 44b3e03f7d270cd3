"""`isthmus demo` as a real process, taken up after its training, which takes too long for the suite."""

import shutil
import socket

import httpx
import pytest

from isthmus.app.site import DEMO_NOTICE
from isthmus.demo.installation import READY, TRAINING, claimed
from isthmus.models.bundle import seal, shipped_bundles
from isthmus.models.tasks.catalogue import TASKS
from tests.needs import need_torch
from tests.support.browsers import admin_link
from tests.support.people import use_link
from tests.support.servers import Server


def leave_trained(folder):
    """Copies of the clinical model stand in for the trained ones. No case is put to them."""
    shipped = {each.manifest.task: each for each in shipped_bundles()}
    clinical = shipped["clinical_risk"]
    with claimed(folder):
        for task in TASKS.keys() - shipped:
            changes = {"task": task, "version": task.replace("_", "-"), "simulated": True}
            copy = shutil.copytree(clinical.folder, folder / TRAINING / task / "bundle")
            seal(copy, clinical.manifest.model_copy(update=changes), clinical.evidence)
        (folder / READY).touch()


def test_it_resumes_apart_from_the_real_installation_and_lets_a_newcomer_in(tmp_path):
    need_torch()
    leave_trained(tmp_path / "isthmus-demo")
    with socket.create_server(("127.0.0.1", 0)) as real:
        address = f"127.0.0.1:{real.getsockname()[1]}"
        demo = Server(
            tmp_path,
            ISTHMUS_DATABASE_URL=f"postgresql://isthmus@{address}/real",
            ISTHMUS_BROKER_URL=f"redis://{address}/0",
            ISTHMUS_PUBLIC_URL=f"http://{address}",
        )
        demo.command[1] = "demo"

        with demo, httpx.Client(base_url=demo.url, headers={"Origin": demo.url}, trust_env=False) as browser:
            assert admin_link(demo).startswith(demo.url)
            assert use_link(browser, admin_link(demo), name="newcomer").status_code == 303
            assert DEMO_NOTICE in browser.get("/").text
            assert {each["task"] for each in browser.get("/api/v1/models").json() if each["active"]} == set(TASKS)
            assert "already running" in demo.run("demo", "--port", "0", "--data-dir", tmp_path / "isthmus-demo").stderr
        with demo:
            assert (demo.output().count("Setting up"), demo.output().count("/welcome#")) == (1, 1)

        real.setblocking(False)
        with pytest.raises(BlockingIOError):
            real.accept()
    assert not demo.data_dir.exists()
