from typing import Annotated

from fastapi import APIRouter, Query

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.monitoring.overview import Overview, overview
from isthmus.app.monitoring.period import DEFAULT_DAYS, MAX_DAYS
from isthmus.app.service import CurrentService

Days = Annotated[int, Query(ge=1, le=MAX_DAYS, description="The period, up to and including today")]

router = APIRouter(prefix="/api/v1/admin/monitoring", tags=["Monitoring"])


@router.get("")
def get_monitoring(service: CurrentService, caller: CurrentCaller, days: Days = DEFAULT_DAYS) -> Overview:
    """Volume, refusals, drift by scanner, agreement with physicians, performance against outcomes, and queues."""
    return overview(service, days)
