from fastapi import APIRouter

from isthmus.app.health import obstacle
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService

router = APIRouter(tags=["Health"])


@router.get("/healthz")
def get_health(service: CurrentService) -> dict[str, str]:
    """200 once a case would be served; until then 503, with the reason."""
    if reason := obstacle(service):
        raise Problem(503, reason, headers={"Retry-After": "1"})
    return {"status": "ok"}
