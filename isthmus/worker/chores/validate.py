"""Scores a version on a data set, and the active version beside it."""

from typing import Any

from isthmus.app.datasets.reading import open_dataset
from isthmus.app.registry.versions import stored_bundle
from isthmus.app.validation.recording import Origin, record_validation
from isthmus.models.training.dataset import DatasetError
from isthmus.models.validation.scoring import score_dataset
from isthmus.worker.chore_runner import Work


def run(work: Work) -> dict[str, Any]:
    site, arguments = work.site, work.arguments
    dataset = open_dataset(site, arguments["dataset_id"])
    origin = Origin(
        dataset_id=arguments["dataset_id"],
        dataset_name=dataset.name,
        local=arguments["local"],
        simulated=dataset.about.simulated,
    )

    def validate(version: str) -> int:
        bundle = stored_bundle(site, version).verify()
        scoring = score_dataset(bundle, dataset, work.report, site.settings.worker_threads)
        work.report("evidence", 0)
        by = work.started_by or ""
        return record_validation(site, bundle.manifest, scoring.scores, scoring.left_out, origin, by)

    result: dict[str, Any] = {"validation_id": validate(arguments["version"])}
    if active := arguments["beside"]:
        try:
            result["active_validation_id"] = validate(active)
        except DatasetError as error:  # It was trained on these cases, say, or has other classes.
            result["not_compared"] = f"{active}: {error}"
    return result
