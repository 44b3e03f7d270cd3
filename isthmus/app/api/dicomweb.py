"""STOW-RS, and the way from a received study to its case."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import Caller, CurrentCaller
from isthmus.app.api.cases import Wait, first_answer
from isthmus.app.api.multipart import PartReader, receive_parts
from isthmus.app.cases.uploads import Upload
from isthmus.app.inbound import stow, studies
from isthmus.app.inbound.origins import Origin
from isthmus.app.inbound.studies import StudyPage, StudyView
from isthmus.app.problems import MEDIA_TYPE, Problem
from isthmus.app.service import CurrentService, Service
from isthmus.app.worklist.listing import Paging
from isthmus.models.inputs.limits import MAX_FILES

STUDIES = "/api/v1/studies"
DICOM, DICOM_JSON, DICOM_XML = b"application/dicom", "application/dicom+json", "application/dicom+xml"
WRONG_TYPE = 'Send multipart/related; type="application/dicom", with a boundary and one DICOM file in each part.'

_RESPONSE: dict[str, Any] = {DICOM_JSON: {"schema": {"type": "object"}}, DICOM_XML: {}}
_STOW: dict[str, Any] = {
    "response_class": Response,
    "responses": {
        200: {"description": "Every instance was taken", "content": _RESPONSE},
        202: {"description": "Some were taken; the body says why the others were not", "content": _RESPONSE},
        400: {"description": "The body or every file in it is malformed", "content": _RESPONSE | {MEDIA_TYPE: {}}},
        409: {"description": "None was taken; the body says why", "content": _RESPONSE},
    },
    # The routes read their own bodies, so FastAPI cannot describe them.
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "content": {"multipart/related": {"schema": {"type": "string", "format": "binary"}}},
        }
    },
}

router = APIRouter(tags=["DICOM"])


class StudySearch(Paging):
    study_uid: str = Field(pattern="^[ -~]{1,64}$", description="The Study Instance UID")


class _InstanceReader(PartReader):
    def _begin_part(self, headers: Mapping[bytes, bytes]) -> None:
        if len(self._upload.files) == MAX_FILES:
            raise Problem(413, f"A request holds at most {MAX_FILES:,} instances. Send the study in several.")
        self._upload.begin_file("")

    def _take(self, data: bytes) -> None:
        self._upload.write(data)


@router.post("/dicomweb/studies", **_STOW)
async def store_instances(request: Request, service: CurrentService, caller: CurrentCaller) -> Response:
    """STOW-RS. Each instance is durable before the reply is sent, and a repeated one changes nothing.

    They become one case per study after a quiet period. If all are of one study, `Location` leads to it.
    """
    return await _store(request, service, caller, None)


@router.post("/dicomweb/studies/{study_uid}", **_STOW)
async def store_instances_of_study(
    request: Request, service: CurrentService, caller: CurrentCaller, study_uid: str
) -> Response:
    """The same, but an instance of any other study is refused."""
    return await _store(request, service, caller, study_uid)


async def _store(request: Request, service: Service, caller: Caller, study_uid: str | None) -> Response:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/related" or options.get(b"type", DICOM).lower() != DICOM:
        raise Problem(415, WRONG_TYPE)
    if not options.get(b"boundary"):
        raise Problem(400, WRONG_TYPE)
    upload = Upload(service)
    try:
        await receive_parts(request, partial(_InstanceReader, upload, options[b"boundary"]))
        receipts = await run_in_threadpool(stow.store_upload, service, Origin.of(caller), upload, study_uid)
    finally:
        await run_in_threadpool(upload.close)
    study_ids = {each.study_id for each in receipts if each.study_id}
    headers = {"Location": f"{STUDIES}/{study_ids.pop()}"} if len(study_ids) == 1 else {}
    status, attributes = stow.http_status(receipts), stow.response_of(receipts)
    if "dicom+xml" in (accepted := request.headers.get("accept", "")) and "json" not in accepted:
        return Response(stow.as_xml(attributes), status, headers, DICOM_XML)
    return JSONResponse(attributes, status, headers, DICOM_JSON)


@router.get(STUDIES)
def list_studies(service: CurrentService, caller: CurrentCaller, paging: Annotated[Paging, Query()]) -> StudyPage:
    """Those that came through STOW-RS or C-STORE. A client sees only its own."""
    return studies.list_studies(service, caller, paging)


@router.post(f"{STUDIES}/search", max_body_size=1024)
def search_studies(service: CurrentService, caller: CurrentCaller, body: StudySearch) -> StudyPage:
    """It is a POST so that no UID gets into a URL."""
    return studies.list_studies(service, caller, body, uid=body.study_uid)


@router.get(f"{STUDIES}/{{study_id}}")
async def get_study(service: CurrentService, caller: CurrentCaller, study_id: str, wait: Wait = 0) -> StudyView:
    """With `wait`, it replies once all of the study's images are in its case."""
    gathered = await first_answer(
        service, study_id, wait, partial(studies.get_gathered_study, service, caller, study_id)
    )
    return gathered or await run_in_threadpool(studies.get_study, service, caller, study_id)


@router.post(f"{STUDIES}/{{study_id}}/completion")
def complete_study(service: CurrentService, caller: CurrentCaller, study_id: str) -> StudyView:
    """Make its case now, for a sender that knows that it has sent everything."""
    return studies.complete_study(service, caller, study_id)
