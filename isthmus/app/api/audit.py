from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.audit import reading
from isthmus.app.audit.export import as_csv
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1/admin", tags=["Audit trail"])


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


@router.get("/audit")
def read_audit_trail(
    service: CurrentService, caller: CurrentCaller, asked: Annotated[reading.Selection, Query()]
) -> reading.EventPage:
    return reading.list_events(service, asked, cursor=asked.cursor, limit=asked.limit)


@router.get("/audit.csv", response_class=CsvResponse, status_code=200)
def export_audit_trail(
    service: CurrentService, caller: CurrentCaller, filters: Annotated[reading.Filters, Query()]
) -> CsvResponse:
    """Every row that fits the filters. No cell starts a formula in a spreadsheet."""
    return CsvResponse(as_csv(service, filters), headers={"Content-Disposition": 'attachment; filename="audit.csv"'})
