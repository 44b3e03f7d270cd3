"""Runs a version's self-test, and makes it the active one if it passes."""

from typing import Any

from isthmus.app.registry import promotion, versions
from isthmus.models.bundle import BundleError
from isthmus.models.validation.self_test import self_test
from isthmus.worker.chore_runner import Work
from isthmus.worker.companions import companions_of


def run(work: Work) -> dict[str, Any]:
    site, version, reason, by = work.site, work.arguments["version"], work.arguments["reason"], work.started_by or ""
    if versions.get_version(site, version).active:  # By an attempt that was interrupted just before its end.
        return {"version": version}
    work.report("self-test", 0)
    try:
        bundle = versions.stored_bundle(site, version)
        self_test(bundle, companions_of(site, bundle.manifest.task), work.folder, site.settings.worker_threads)
    except BundleError as error:
        with site.database.write() as session:
            versions.note(session, version, "self_test_failed", by, str(error))
        raise
    # The active version or the evidence may have changed while this waited.
    assessment = promotion.require_fit_to_serve(site, version, reason)
    work.report("activate", 1)
    versions.activate(site, version, by=by, text=" ".join(["Passed its self-test.", *assessment.worse]), reason=reason)
    return {"version": version}
