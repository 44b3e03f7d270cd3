"""The audit trail. Its filters hold only our own ids, so they can go in the URL."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from isthmus.app.audit.reading import Selection, actor_names, list_events
from isthmus.app.audit.tables import ACTIONS
from isthmus.app.cases.tables import Case
from isthmus.app.pages.rendering import render
from isthmus.app.patients.tables import Patient
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService
from isthmus.app.wording import label

router = APIRouter()


@router.get("/admin/audit")
def audit_page(request: Request, service: CurrentService) -> Response:
    try:
        # A form sends its empty fields too.
        asked = Selection.model_validate({key: value for key, value in request.query_params.items() if value})
    except ValidationError as error:
        raise Problem(422, f"The filter `{error.errors()[0]['loc'][0]}` cannot take this value.") from None
    filters = asked.model_dump(exclude={"cursor", "limit"})

    def query_with(**changes: object) -> str:
        return urlencode({key: value for key, value in (filters | changes).items() if value})

    page = list_events(service, asked, cursor=asked.cursor, limit=asked.limit)
    with service.database.read() as session:
        actors = actor_names(session)
        # Whatever has been erased gets no link.
        patient = asked.patient_id and session.get(Patient, asked.patient_id)
        case = asked.case_id and page.events and session.get(Case, page.events[0].case_id)
    actions = {each: label(each) for each in ACTIONS}
    values = {"page": page, "asked": asked, "query_with": query_with, "actors": actors, "actions": actions}
    return render(request, "admin/audit.html", problem=None, patient=patient, case=case, **values)
