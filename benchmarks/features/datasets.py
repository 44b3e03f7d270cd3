"""An admin's data sets: importing one, and measuring a model on it."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.features.desk import WAIT, Desk, open_desk
from benchmarks.features.inputs import frame_dataset, labelled_frames
from benchmarks.features.table import BROWSER, COMMAND, REST, Clock, Row, compare
from isthmus.app.registry.versions import active_bundles
from isthmus.models.bundle import Bundle
from isthmus.models.results import NODULE_TASK
from tests.support.datasets import DATASETS, stored_dataset
from tests.support.versions import CLINICAL, VALIDATIONS, done, validate, write_labs

IMPORTED, EVALUATED, RECALIBRATED = 50, 24, 200
LEAST_KEPT = 0.95  # A few frames are nearly alike, or cannot be judged.


def _frames(desk: Desk, data: Path, count: int, split: str) -> Path:
    return frame_dataset(labelled_frames(data, split)[:count], desk.new_folder())


def _zipped(folder: Path) -> Path:
    return Path(shutil.make_archive(str(folder), "zip", folder))


def _import_by_browser(desk: Desk, folder: Path, clock: Clock) -> dict:
    desk.page.goto("/admin/datasets")
    desk.page.locator("#dataset-zip").set_input_files(_zipped(folder))
    desk.page.locator("#dataset-name").fill(f"Frames {folder.name}")
    with desk.timing(clock):
        desk.page.get_by_role("button", name="Import").click()
        desk.see("Rows kept")
    return desk.get(f"{DATASETS}/{desk.page.url.rpartition('/')[2]}")


def _import_by_rest(desk: Desk, folder: Path, clock: Clock) -> dict:
    with _zipped(folder).open("rb") as file, desk.timing(clock):
        reply = desk.rest.post(DATASETS, params=WAIT | {"name": f"Frames {folder.name}"}, files={"files": file})
    return reply.raise_for_status().json()


def _import_by_command(desk: Desk, folder: Path, clock: Clock) -> dict:
    name = f"Frames {folder.name}"
    return json.loads(desk.command(clock, "models", "datasets", "import", folder, "--name", name, "--json"))


def imports(data: Path, scratch: Path) -> Iterator[Row]:
    doors = {BROWSER: _import_by_browser, REST: _import_by_rest, COMMAND: _import_by_command}

    def trial(door: str, count: int, clock: Clock) -> None:
        dataset = doors[door](desk, _frames(desk, data, count, "train"), clock)
        assert dataset["state"] == "ready" and dataset["rows"] >= LEAST_KEPT * count, dataset

    with open_desk(scratch) as desk:
        for door in doors:
            yield compare("Data set import", door, partial(trial, door), IMPORTED, "frames")


def _stored(desk: Desk, folder: Path) -> int:
    return stored_dataset(desk.site, folder, f"Cases {folder.name}")


def _validate_by_browser(desk: Desk, model: Bundle, folder: Path, clock: Clock) -> int:
    desk.page.goto(f"/admin/validations?dataset={_stored(desk, folder)}")
    with desk.timing(clock):
        desk.page.get_by_role("button", name="Validate").click()
        desk.see(f"{model.manifest.version} on Cases {folder.name}")
        desk.page.get_by_role("link", name=f"on Cases {folder.name}").wait_for()
    return desk.get(VALIDATIONS)[0]["cases"]


def _validate_by_rest(desk: Desk, model: Bundle, folder: Path, clock: Clock) -> int:
    dataset_id = _stored(desk, folder)
    with desk.timing(clock):
        validation_id = validate(desk.rest, model.manifest.version, dataset_id)
    return desk.get(f"{VALIDATIONS}/{validation_id}")["cases"]


def _evaluate_by_command(desk: Desk, model: Bundle, folder: Path, clock: Clock) -> int:
    return json.loads(desk.command(clock, "evaluate", model.folder, folder, "--json"))["n"]


def _recalibrate(desk: Desk, count: int, clock: Clock) -> None:
    folder = desk.new_folder()
    folder.rmdir()
    validation_id = validate(desk.rest, CLINICAL, _stored(desk, write_labs(folder, count)))
    with desk.timing(clock):
        made = done(desk.rest.post(f"{VALIDATIONS}/{validation_id}/recalibration", params=WAIT))
    assert {each["version"]: each["state"] for each in desk.get("/api/v1/models")}[made["version"]] == "candidate"


def evaluations(data: Path, scratch: Path) -> Iterator[Row]:
    doors = {BROWSER: _validate_by_browser, REST: _validate_by_rest, COMMAND: _evaluate_by_command}

    def trial(door: str, count: int, clock: Clock) -> None:
        cases = doors[door](desk, active_bundles(desk.site)[NODULE_TASK], _frames(desk, data, count, "test"), clock)
        assert cases >= LEAST_KEPT * count, cases

    with open_desk(scratch) as desk:
        for door in doors:
            yield compare("Evaluation", door, partial(trial, door), EVALUATED, "frames")
        yield compare("Recalibration", REST, partial(_recalibrate, desk), RECALIBRATED, "lab cases")
