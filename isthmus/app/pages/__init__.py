"""The browser's door: server-rendered pages over the same operations as REST."""

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from isthmus.app.accounts.guard import Guard
from isthmus.app.pages import (
    account,
    admin_audit,
    admin_datasets,
    admin_destinations,
    admin_erasure,
    admin_models,
    admin_monitoring,
    admin_ranges,
    admin_senders,
    admin_site,
    admin_tokens,
    admin_training,
    admin_users,
    admin_validation,
    cases,
    followup,
    labs,
    models,
    own_reads,
    patients,
    reports,
    sign_in,
    single_sign_on,
    worklist,
)
from isthmus.app.pages.rendering import FRONTEND, render_problem
from isthmus.models.inputs.labs.files import MAX_TABLE_BYTES

# Small, since two forms are open to anyone.
MAX_FORM_BYTES = 16 * 1024
MAX_REPORT_FORM_BYTES = 2 * 1024 * 1024


def install(app: FastAPI) -> None:
    """Add the pages, and put the guard in front of the whole app."""
    clinical = (worklist, cases, patients, followup, labs, models, own_reads)
    of_models = (admin_models, admin_datasets, admin_training, admin_validation, admin_monitoring)
    of_site = (admin_users, admin_tokens, admin_site, admin_ranges)
    of_hospital = (admin_senders, admin_destinations, admin_audit, admin_erasure)
    for page in (sign_in, single_sign_on, account, *clinical, *of_models, *of_site, *of_hospital):
        app.include_router(page.router, include_in_schema=False, max_body_size=MAX_FORM_BYTES)
    app.include_router(labs.import_router, include_in_schema=False, max_body_size=2 * MAX_TABLE_BYTES)
    app.include_router(reports.router, include_in_schema=False, max_body_size=MAX_REPORT_FORM_BYTES)
    app.mount("/static", StaticFiles(directory=FRONTEND / "static"))
    app.state.render_problem = render_problem
    app.add_middleware(Guard)
