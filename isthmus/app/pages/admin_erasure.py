"""Find whom to erase, confirm it, and set the retention period."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import ValidationError

from isthmus.app.accounts.callers import Caller, CurrentCaller
from isthmus.app.erasure import retention
from isthmus.app.erasure.plans import Plan, plan_for_case, plan_for_patient
from isthmus.app.erasure.requests import Confirmation, erase, list_erasures
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService
from isthmus.app.site import Site
from isthmus.app.worklist.listing import list_cases

Confirmed = Annotated[Confirmation, Form()]

router = APIRouter(prefix="/admin/erasure")


def _page(request: Request, site: Site, *, problem: Problem | None = None, erased: int = 0) -> Response:
    values = {"erasures": list_erasures(site), "retention": retention.get_retention(site), "limits": retention}
    return render(request, "admin/erasure.html", problem=problem, erased=erased, **values)


def _erase(request: Request, site: Site, caller: Caller, plan: Plan, confirmation: Confirmation) -> Response:
    try:
        return see(f"{router.prefix}?erased={erase(site, caller, plan, confirmation).id}")
    except Problem as problem:
        return render(request, "admin/erasure_plan.html", problem=problem, plan=plan)


@router.get("")
def erasure_page(request: Request, service: CurrentService, erased: int = 0) -> Response:
    return _page(request, service, erased=erased)


@router.post("/search")
def find_whom_to_erase(request: Request, service: CurrentService, caller: CurrentCaller, text: Text = "") -> Response:
    """The part of the page that search.js swaps in."""
    try:
        page = list_cases(service, caller, search=text)
    except Problem as problem:
        return render(request, "admin/erasure_found.html", problem=problem)
    return render(request, "admin/erasure_found.html", page=page)


@router.get("/patients/{patient_id}")
def preview_erasure_of_patient(
    request: Request, service: CurrentService, caller: CurrentCaller, patient_id: str
) -> Response:
    return render(request, "admin/erasure_plan.html", plan=plan_for_patient(service, caller, patient_id))


@router.post("/patients/{patient_id}")
def erase_patient(
    request: Request, service: CurrentService, caller: CurrentCaller, patient_id: str, confirmed: Confirmed
) -> Response:
    return _erase(request, service, caller, plan_for_patient(service, caller, patient_id), confirmed)


@router.get("/cases/{case_id}")
def preview_erasure_of_case(request: Request, service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    return render(request, "admin/erasure_plan.html", plan=plan_for_case(service, caller, case_id))


@router.post("/cases/{case_id}")
def erase_case(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, confirmed: Confirmed
) -> Response:
    return _erase(request, service, caller, plan_for_case(service, caller, case_id), confirmed)


@router.post("/retention")
def set_retention(request: Request, service: CurrentService, caller: CurrentCaller, days: Text = "") -> Response:
    try:
        period = retention.Period.model_validate({"days": days or None})
    except ValidationError:
        detail = f"The period is a whole number of days, from {retention.LEAST_DAYS} to {retention.MOST_DAYS:,}."
        return _page(request, service, problem=Problem(422, detail))
    retention.set_retention(service, caller, period)
    return see(router.prefix)
