"""Makes a candidate from a validation's scores, with a validation of its own on the cases that did not fit it."""

from typing import Any

from isthmus.app.registry.versions import add_version, stored_bundle
from isthmus.app.storage import remove
from isthmus.app.validation.reading import get_validation, scores_of
from isthmus.app.validation.recording import Origin, record_validation
from isthmus.models.validation.recalibrating import recalibrate
from isthmus.worker.chore_runner import Work


def run(work: Work) -> dict[str, Any]:
    site, version, by = work.site, work.arguments["version"], work.started_by or ""
    parent = get_validation(site, work.arguments["validation_id"])
    scores, folder = scores_of(site, parent.id), work.folder / "bundle"
    work.report("recalibrate", 0)
    remove(folder)
    made = recalibrate(
        stored_bundle(site, parent.version),
        scores,
        folder,
        version=version,
        name=parent.dataset_name,
        simulated=parent.simulated,
    )
    work.report("evidence", 0.5)
    add_version(site, made.bundle, by=by, origin=f"{parent.version}, recalibrated on {parent.dataset_name}")
    origin = Origin(**parent.model_dump(include={"dataset_id", "dataset_name", "local", "simulated"}))
    before = parent.findings.left_out
    left_out = before.model_copy(update={"seen": before.seen + len(scores) - len(made.held_out)})
    validation_id = record_validation(site, made.bundle.manifest, made.held_out, left_out, origin, by)
    return {"version": version, "validation_id": validation_id}
