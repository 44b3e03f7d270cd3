"""A finished case's report as FHIR and DICOM. The imports are late, so that the server starts quickly."""

import io
import zipfile
from collections.abc import Collection, Iterator

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.reports import attachment
from isthmus.app.exports.kinds import OBJECT_TITLES, ObjectKind
from isthmus.app.problems import Problem
from isthmus.app.reports.pdf import as_pdf
from isthmus.app.reports.reading import get_finished_report
from isthmus.app.reports.views import Report
from isthmus.app.service import CurrentService
from isthmus.app.site import Site

router = APIRouter(prefix="/api/v1/cases/{case_id}", tags=["Reports"])


class FhirResponse(JSONResponse):
    media_type = "application/fhir+json"


class DicomResponse(Response):
    media_type = "application/dicom"


class ZipResponse(Response):
    media_type = "application/zip"


@router.get("/fhir", response_class=FhirResponse)
def get_fhir_bundle(service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    """FHIR R4. Its status is `preliminary` until signing, then `final`, and `amended` after an addendum."""
    from isthmus.app.exports.fhir import as_fhir
    from isthmus.app.exports.study import study_of

    report = get_finished_report(service, caller, case_id)
    bundle = as_fhir(report, study_of(service, report), as_pdf(service, report))
    return FhirResponse(bundle, headers=attachment(report, "fhir.json"))


@router.get("/sr", response_class=DicomResponse)
def get_structured_report(service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    """A DICOM SR on TID 1500, marked preliminary until the report is signed. `409` if the case has no DICOM file."""
    report = get_finished_report(service, caller, case_id)
    [(_, content)] = _dicom_files(service, report, ["sr"])
    return DicomResponse(content, headers=attachment(report, "sr.dcm"))


@router.get("/dicom.zip", response_class=ZipResponse)
def get_dicom_objects(service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    """All that a DICOM destination can get: the SR, the encapsulated PDF and the key images."""
    report, buffer = get_finished_report(service, caller, case_id), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in _dicom_files(service, report, OBJECT_TITLES):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return ZipResponse(buffer.getvalue(), headers=attachment(report, "dicom.zip"))


def _dicom_files(site: Site, report: Report, kinds: Collection[ObjectKind]) -> Iterator[tuple[str, bytes]]:
    from isthmus.app.exports.study import NO_STUDY, study_of

    if not (study := study_of(site, report)):
        raise Problem(409, f"{NO_STUDY} Its report comes as PDF and FHIR.")
    from isthmus.app.exports.objects import as_file, objects_of

    for kind in kinds:
        for made in objects_of(site, report, study, [kind]):
            yield f"{kind}-{made.InstanceNumber}.dcm", as_file(made)
