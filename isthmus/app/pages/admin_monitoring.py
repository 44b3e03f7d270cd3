"""How the models and the service are doing."""

from fastapi import APIRouter, Request, Response

from isthmus.app.api.monitoring import Days
from isthmus.app.monitoring.drift import EARLIER_DAYS
from isthmus.app.monitoring.overview import overview
from isthmus.app.monitoring.period import DEFAULT_DAYS
from isthmus.app.pages.admin_datasets import KIND_TITLES
from isthmus.app.pages.rendering import render
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/admin/monitoring")


@router.get("")
def monitoring_page(request: Request, service: CurrentService, days: Days = DEFAULT_DAYS) -> Response:
    figures = overview(service, days)
    return render(request, "admin/monitoring.html", overview=figures, kinds=KIND_TITLES, earlier_days=EARLIER_DAYS)
