from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from isthmus.app.metrics import requests
from isthmus.app.metrics.site import SiteCollector
from isthmus.app.service import CurrentService

router = APIRouter()


@router.get("/metrics", include_in_schema=False)
def get_metrics(request: Request, service: CurrentService) -> Response:
    figures = generate_latest(requests.registry) + generate_latest(SiteCollector(service, request.app.state.trail))
    return Response(figures, media_type=CONTENT_TYPE_PLAIN_0_0_4)
