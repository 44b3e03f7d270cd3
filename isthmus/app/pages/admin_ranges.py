"""Set the site's reference ranges."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from isthmus.app.labs.ranges import get_ranges, read_site_range, set_ranges
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.labs_form import typable
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService
from isthmus.models.inputs.labs.catalogue import TESTS

router = APIRouter(prefix="/admin/ranges")

_PARTS = ("low", "high", "unit")


def _page(request: Request, form: Mapping[str, str], *, problem: Problem | None = None, saved: str = "") -> Response:
    return render(request, "admin/ranges.html", problem=problem, form=form, saved=saved)


@router.get("")
def ranges_page(request: Request, service: CurrentService, saved: str = "") -> Response:
    form = {f"{key}_{end}": typable(number) for key, own in get_ranges(service).items() for end, number in own}
    return _page(request, form, saved=saved)


@router.post("")
def save_ranges(request: Request, service: CurrentService, form: Fields) -> Response:
    try:
        ranges = {key: read_site_range(key, *(form.get(f"{key}_{part}", "") for part in _PARTS)) for key in TESTS}
    except Problem as problem:
        return _page(request, form, problem=problem)
    set_ranges(service, ranges)
    return see(f"{router.prefix}?saved=1")
