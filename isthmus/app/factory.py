"""Puts the web application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from isthmus.app import pages
from isthmus.app.api import (
    accounts,
    audit,
    cases,
    datasets,
    destinations,
    dicomweb,
    docs,
    erasure,
    errors,
    exams,
    exports,
    fhir_labs,
    followup,
    guidelines,
    health,
    labs,
    metrics,
    models,
    monitoring,
    mri,
    own_reads,
    patients,
    registry,
    reports,
    senders,
    slides,
    training,
    validation,
    viewer,
)
from isthmus.app.audit import trail
from isthmus.app.chores.sweeper import tending
from isthmus.app.defences import middleware as defences
from isthmus.app.deliveries.sending import sending
from isthmus.app.erasure.retention import expiring
from isthmus.app.inbound.gathering import gathering
from isthmus.app.jobs.dispatch import Dispatcher
from isthmus.app.jobs.sweeper import sweeping
from isthmus.app.request_log import RequestLog
from isthmus.app.service import Service
from isthmus.app.site import Site

ROUTERS = (
    cases.router,
    slides.router,
    labs.router,
    mri.router,
    exams.router,
    viewer.router,
    own_reads.router,
    reports.router,
    patients.router,
    followup.router,
    guidelines.router,
    models.router,
    datasets.router,
    training.router,
    registry.router,
    validation.router,
    monitoring.router,
    dicomweb.router,
    fhir_labs.router,
    senders.router,
    exports.router,
    destinations.router,
    accounts.router,
    audit.router,
    erasure.router,
    metrics.router,
    health.router,
)


def create_app(site: Site, dispatcher: Dispatcher) -> FastAPI:
    service = Service(site.settings, site.database, site.storage, dispatcher)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        dispatcher.start(service.waiters.wake)
        try:
            with sweeping(service), tending(service), gathering(service), sending(service), expiring(service):
                yield
        finally:
            dispatcher.stop()

    app = FastAPI(
        title="Isthmus",
        summary="A second opinion on thyroid cases. For research use; not a cleared medical device.",
        version=version("isthmus-cds"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        # FastAPI would report to any OpenTelemetry provider that the environment sets up.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    errors.install(app)
    docs.install(app)
    for router in ROUTERS:
        app.include_router(router, responses=errors.PROBLEM_RESPONSES)
    pages.install(app)
    trail.install(app)  # Outside the guard, so that it sees refusals too.
    defences.install(app)
    app.add_middleware(RequestLog)
    return app
