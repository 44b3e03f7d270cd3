"""The admin's list of model versions, and the page on which one is tried, activated or rolled back."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.registry import previews, promotion, versions
from isthmus.app.service import CurrentService, Service
from isthmus.app.validation.reading import list_validations, local_validations
from isthmus.app.validation.starting import running_validations

router = APIRouter(prefix="/admin/models")


@router.get("")
def versions_page(request: Request, service: CurrentService) -> Response:
    rows, offered = versions.list_versions(service), versions.offered_versions(service)
    return render(request, "registry/versions.html", versions=rows, offered=offered, local=local_validations(service))


def _latest_unless_done(service: Service, kind: str, version: str) -> ChoreView | None:
    latest = queue.find(service, kind=kind, subject=f"model:{version}", limit=1)
    return next((each for each in latest if each.state != "done"), None)


def _page(
    request: Request, service: Service, version: str, problem: Problem | None = None, reason: str = ""
) -> Response:
    row, assessment = versions.get_version(service, version), promotion.assess(service, version)
    return render(
        request,
        "registry/version.html",
        problem=problem,
        row=row,
        manifest=versions.stored_bundle(service, version).manifest,
        assessment=assessment,
        reason=reason,
        longest_reason=promotion.LONGEST_REASON,
        validating=running_validations(service, version, assessment.active),
        activation=_latest_unless_done(service, promotion.ACTIVATE, version),
        preview=previews.find_preview(service, request.state.caller, version),
        previewing=_latest_unless_done(service, previews.PREVIEW, version),
        usual_inputs=previews.usual_inputs(row.task),
        most_inputs=previews.MOST_INPUTS,
        validations=list_validations(service, version),
        history=versions.history_of(service, version),
    )


@router.get("/{version}")
def version_page(request: Request, service: CurrentService, version: str) -> Response:
    return _page(request, service, version)


@router.post("/{version}/activation")
def activate_model(
    request: Request, service: CurrentService, caller: CurrentCaller, version: str, reason: Text = ""
) -> Response:
    try:
        promotion.start_activation(service, version, reason, by=caller.name)
    except Problem as problem:
        return _page(request, service, version, problem, reason)
    return see(f"{router.prefix}/{version}")


@router.post("/{version}/preview")
def preview_model(
    request: Request, service: CurrentService, caller: CurrentCaller, version: str, inputs: Annotated[int, Form()]
) -> Response:
    try:
        previews.start_preview(service, version, inputs, by=caller.name)
    except Problem as problem:
        return _page(request, service, version, problem)
    return see(f"{router.prefix}/{version}")


@router.post("/{version}/rollback")
def roll_back_model(service: CurrentService, caller: CurrentCaller, version: str) -> Response:
    promotion.roll_back(service, version, by=caller.name)
    return see(router.prefix)


@router.post("/{version}/retirement")
def retire_model(service: CurrentService, caller: CurrentCaller, version: str) -> Response:
    promotion.retire(service, version, by=caller.name)
    return see(router.prefix)
