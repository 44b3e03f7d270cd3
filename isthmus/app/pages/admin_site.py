"""Set the site's prevalence."""

import re

from fastapi import APIRouter, Request, Response

from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.registry.prevalence import get_prevalence, set_prevalence
from isthmus.app.registry.versions import active_bundles
from isthmus.app.service import CurrentService, Service

router = APIRouter(prefix="/admin/prevalence")

PERCENTAGE = re.compile(r"\s*(\d{1,3}(?:[.,]\d{1,2})?)\s*(%?)\s*")


def read_percentage(typed: str) -> float:
    """As a share from 0 to 1."""
    match = PERCENTAGE.fullmatch(typed)
    if not match or not 0 < (percent := float(match[1].replace(",", "."))) < 100:
        raise Problem(422, "Give a percentage above 0 and below 100, such as 10 or 7.5.")
    if percent < 1 and not match[2]:
        raise Problem(422, f"{percent:g} could mean {percent * 100:g}% or {percent:g}%. Type it with the % sign.")
    return round(percent / 100, 4)


def _page(request: Request, service: Service, *, problem: Problem | None = None, saved: str = "") -> Response:
    manifests = [each.manifest for each in active_bundles(service).values() if each.manifest.positive_class]
    values = {"manifests": manifests, "prevalence": get_prevalence(service), "saved": saved}
    return render(request, "admin/prevalence.html", problem=problem, **values)


@router.get("")
def prevalence_page(request: Request, service: CurrentService, saved: str = "") -> Response:
    return _page(request, service, saved=saved)


@router.post("")
def save_prevalence(request: Request, service: CurrentService, task: Text = "", percentage: Text = "") -> Response:
    try:
        set_prevalence(service, task, read_percentage(percentage))
    except Problem as problem:
        return _page(request, service, problem=problem)
    return see(f"{router.prefix}?saved=1")
