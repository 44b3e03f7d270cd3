from typer.testing import CliRunner

from isthmus.cli.main import app as commands
from tests.needs import need_torch
from tests.support.datasets import frames, stored_dataset, written


def test_starting_cancelling_and_resuming_a_training_are_audited(desk, site, bearer, tmp_path, monkeypatch):
    def run(*words):
        done = CliRunner().invoke(commands, ["models", *words])
        assert done.exit_code == 0, done.output
        return done.stdout.strip()

    need_torch()
    monkeypatch.setenv("ISTHMUS_DATA_DIR", str(site.storage.root))
    stored_dataset(site, written(tmp_path / "frames", frames(8)))

    job = run("train", "nodule", "frames", "--detach")
    run("jobs", "cancel", job)
    run("jobs", "resume", job, "--detach")

    trail = desk.get("/api/v1/admin/audit.csv", headers=bearer("admin")).text
    assert [trail.count(what) for what in ("Start training", "Cancel job", "Retry job")] == [1, 1, 1]
