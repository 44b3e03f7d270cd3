"""The worklist. Filters go in the URL, and search words never do."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.rendering import render
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import list_versions
from isthmus.app.service import CurrentService
from isthmus.app.worklist.listing import MOST_COUNTED, Filters, count_waiting, list_cases
from isthmus.models.inputs import limits

router = APIRouter()

CASES_PER_PAGE = 25


@router.get("/")
def worklist(request: Request, service: CurrentService, caller: CurrentCaller, cursor: str = "") -> Response:
    try:
        # A form sends its empty fields too.
        filters = Filters.model_validate({key: value for key, value in request.query_params.items() if value})
    except ValidationError as error:
        raise Problem(422, f"The filter `{error.errors()[0]['loc'][0]}` cannot take this value.") from None

    def url_with(**changes: object) -> str:
        chosen = {key: value for key, value in (filters.model_dump() | changes).items() if value}
        return f"/?{urlencode(chosen)}".rstrip("?")

    return render(
        request,
        "worklist/page.html",
        page=list_cases(service, caller, filters, cursor=cursor, limit=CASES_PER_PAGE),
        counts=count_waiting(service),
        most_counted=MOST_COUNTED,
        filters=filters,
        url_with=url_with,
        cursor=cursor,
        limits=limits,
        simulated_models=any(each.simulated for each in list_versions(service)),
    )


@router.post("/search")
def search(request: Request, service: CurrentService, caller: CurrentCaller, fields: Fields) -> Response:
    """The part of the worklist that search.js swaps in."""
    try:
        page = list_cases(
            service, caller, search=fields.get("text", ""), cursor=fields.get("cursor"), limit=CASES_PER_PAGE
        )
    except Problem as problem:
        return render(request, "worklist/found.html", problem=problem)
    return render(request, "worklist/found.html", page=page, cursor=fields.get("cursor"))
