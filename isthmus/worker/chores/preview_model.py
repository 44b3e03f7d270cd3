"""Runs a candidate on the site's recent inputs, with the physicians' corrections, and stores no result."""

from functools import cache
from typing import Any

from sqlalchemy import Row

from isthmus.app.patients.ages import patient_for_models
from isthmus.app.registry.previews import recent_inputs, record_preview
from isthmus.app.registry.versions import active_version, get_version, stored_bundle
from isthmus.models.analysis import analyse, parse_result
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import NamedFile, Source
from isthmus.models.request import Request
from isthmus.models.results import Result
from isthmus.models.runtime import Model, load_model
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.validation.comparison import NO_OPINION
from isthmus.worker.chore_runner import Work
from isthmus.worker.companions import companions_of


def _verdict(result: Result, task: str) -> str:
    """At the training cohort's class shares, where there are no zones."""
    return next((each.zone or each.likeliest for each in result.all_opinions() if each.task == task), NO_OPINION)


def run(work: Work) -> dict[str, Any]:
    site, candidate = work.site, work.arguments["version"]
    task = get_version(site, candidate).task
    active, companions = active_version(site, task), companions_of(site, task)
    rows = recent_inputs(site, task, work.arguments["inputs"])
    verdicts: dict[int, tuple[str, str]] = {}

    @cache
    def model_of(version: str) -> Model:
        return load_model(stored_bundle(site, version), threads=site.settings.worker_threads)

    def report(share_of_input: float) -> None:
        work.report("preview", (len(verdicts) + share_of_input) / len(rows))

    def verdict_of(version: str, row: Row) -> str:
        stored, folder = row.Input, site.storage.case_folder(row.Input.case_id)
        files = tuple(NamedFile(name=file["name"], path=folder / file["stored"]) for file in stored.files)
        request = Request(
            options={**row.options, "tasks": [task]},
            patient=patient_for_models(row),
            labs=Labs.model_validate(row.labs) if row.labs else None,
            report_progress=report,
        )
        source = Source(name=stored.name, kind=stored.kind, files=files)
        return _verdict(analyse(source, {**companions, task: model_of(version)}, request), task)

    def verdict_now(row: Row) -> str:
        if active is None:
            return NO_OPINION
        if active in row.models and not TASKS[task].on_request:
            return _verdict(parse_result(row.content), task)
        return verdict_of(active, row)

    for row in rows:
        report(0)
        verdicts[row.Input.id] = verdict_now(row), verdict_of(candidate, row)
    record_preview(site, candidate, active, verdicts)
    return {"inputs": len(verdicts)}
