"""From a template to a reply."""

from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from isthmus.app import wording
from isthmus.app.accounts.guard import wants_page
from isthmus.app.accounts.hashing import MIN_PASSWORD_LENGTH
from isthmus.app.accounts.sessions import session_cookie
from isthmus.app.own_reads.hiding import shown_outcome
from isthmus.app.pages import charts
from isthmus.app.problems import Problem
from isthmus.app.site import DEMO_NOTICE
from isthmus.models.evidence.zones import ZONES
from isthmus.models.inputs.labs import catalogue as labs_catalogue
from isthmus.models.tasks.catalogue import TASKS

FRONTEND = Path(__file__).parents[2] / "frontend"

templates = Environment(
    loader=FileSystemLoader(FRONTEND / "templates"),
    autoescape=True,
    # A misspelt name must fail, and not leave a gap where a number belongs.
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(charts=charts, ZONES=ZONES, TASKS=TASKS, MIN_PASSWORD_LENGTH=MIN_PASSWORD_LENGTH)
templates.globals.update(labs_catalogue=labs_catalogue, shown_outcome=shown_outcome)
templates.filters.update(wording.FILTERS)


def render(request: Request, template: str, *, problem: Problem | None = None, **values: object) -> Response:
    """With a `problem`, the page shows it and takes its status."""
    common: Mapping[str, object] = {
        "user": getattr(request.state, "caller", None),
        "path": request.url.path,
        "problem": problem,
        "demo_notice": request.app.state.service.is_demo and DEMO_NOTICE,
    }
    page = templates.get_template(template).render(common, **values)
    return HTMLResponse(page, problem.status, problem.headers) if problem else HTMLResponse(page)


def see(path: str) -> Response:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


def render_problem(request: Request, problem: Problem) -> Response:
    if request.url.path.startswith("/api/") or not wants_page(request):
        return problem.response()
    if problem.status != HTTPStatus.UNAUTHORIZED:
        return render(request, "problem.html", problem=problem, title=HTTPStatus(problem.status).phrase)
    query = {"next": request.url.path} if request.method == "GET" and request.url.path != "/" else {}
    if session_cookie(request) in request.cookies:
        query["ended"] = "1"
    return see(f"/sign-in?{urlencode(query)}".rstrip("?"))
