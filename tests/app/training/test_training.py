import numpy as np
import pytest
from safetensors.numpy import load_file

from isthmus.app.chores import queue, workers
from isthmus.app.registry.versions import get_version, stored_bundle
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.evaluation import evaluate
from isthmus.models.training.parents import shipped_parent
from isthmus.worker.chore_runner import Work
from tests.needs import need_torch
from tests.support.datasets import stored_dataset
from tests.support.frames import write_frames
from tests.support.workers import run_chores

TRAININGS = "/api/v1/admin/trainings"


@pytest.fixture
def admin(desk, bearer):
    need_torch()
    desk.headers.update(bearer("admin"))
    return desk


def test_fine_tuning_learns_swapped_labels_without_boxes_and_forgets_nothing(admin, site, tmp_path, monkeypatch):
    stored_dataset(site, write_frames(tmp_path / "frames", range(24), swapped=True, boxes=False))
    order = {"recipe": "nodule", "dataset": "frames", "version": "ours", "settings": {"epochs": 4}}
    job = admin.post(TRAININGS, json=order).json()
    plot = Work._plot

    def cancel_at_the_first_loss(work, *point):
        plot(work, *point)
        admin.post(f"/api/v1/admin/jobs/{work.id}/cancel")
        work.record()

    with monkeypatch.context() as patched:
        patched.setattr(Work, "_plot", cancel_at_the_first_loss)
        run_chores(site, lanes=["training"])
    page = admin.get(job["link"]).text
    assert "Cancelled" in page and "Resume" in page and "The loss went from" in page
    assert list(queue.scratch_folder(site, job["id"]).rglob("close-up.checkpoint"))
    admin.post(f"/api/v1/admin/jobs/{job['id']}/retry")
    run_chores(site, lanes=["training"])

    result = queue.get(site, job["id"]).outcome()
    assert queue.get(site, result["validation_job"]).arguments["version"] == result["version"] == "ours"
    assert not get_version(site, "ours").active
    assert "Review ours" in admin.get(job["link"]).text
    child, parent = stored_bundle(site, "ours"), shipped_parent(RECIPES["nodule"])
    fresh = read_dataset(write_frames(tmp_path / "fresh", range(100, 116), swapped=True))
    assert evaluate(child, fresh)[0].auc.value > 0.8
    assert child.seen() > parent.seen()
    assert {each.credit for each in child.manifest.training_data} > {e.credit for e in parent.manifest.training_data}
    before, after = (load_file(each.folder / "finder.safetensors") for each in (parent, child))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {"malignant.2.weight", "malignant.2.bias"}


def test_an_order_that_cannot_be_followed_is_refused_with_the_cause(admin, site, tmp_path, monkeypatch):
    usual = {"recipe": "nodule", "dataset": stored_dataset(site, write_frames(tmp_path / "frames", range(6)))}
    shipped = shipped_parent(RECIPES["nodule"]).manifest.version
    assert admin.post(TRAININGS, json=usual | {"version": "coming"}).json()["arguments"]["start"] == shipped
    for change, status, cause in [
        ({"recipe": "nodul"}, 422, "Choose one of nodule"),
        ({"dataset": "other"}, 404, "no such data set"),
        ({"recipe": "mri-cnn"}, 422, "learns from mri cases"),
        ({"start": "clinical-1"}, 422, f"can start from {shipped}, imagenet"),
        ({"version": shipped}, 409, "is taken"),
        ({"version": "coming"}, 409, "is taken"),
    ]:
        reply = admin.post(TRAININGS, json=usual | change)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), change

    page = admin.post("/admin/training", data=usual | {"version": "Our Model", "minutes": "7"})
    assert page.status_code == 422 and "small letters" in page.text and 'value="7"' in page.text

    monkeypatch.setattr(workers, "can_train", lambda: False)
    assert "isthmus-cds[train]" in admin.post(TRAININGS, json=usual).json()["detail"]
    assert "isthmus-cds[train]" in admin.get("/admin/training").text
