"""The page of a case. Uploads go through REST."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.cases.creation import create_sample_case, rerun_input
from isthmus.app.exams.reading import get_exam
from isthmus.app.followup.history import get_history
from isthmus.app.own_reads.recording import get_reads
from isthmus.app.pages.rendering import render, see
from isthmus.app.pages.viewer import viewing
from isthmus.app.pages.workspace import CLINICAL, shown_nodule
from isthmus.app.patients.reading import get_filing
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import active_bundles, bundle_of
from isthmus.app.service import CurrentService

router = APIRouter()


@router.post("/cases/sample")
def try_sample(service: CurrentService, caller: CurrentCaller) -> Response:
    return see(f"/cases/{create_sample_case(service, caller)}")


@router.post("/cases/{case_id}/inputs/{input_id}/ask/{task}")
def ask_question(
    service: CurrentService, caller: CurrentCaller, case_id: str, input_id: int, task: str, file: int = 1
) -> Response:
    rerun_input(service, caller, case_id, input_id, {"tasks": [task]})
    return see(f"/cases/{case_id}?file={file}")


@router.get("/cases/{case_id}")
def case_page(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    case_id: str,
    file: Annotated[int, Query(ge=1)] = 1,
    finding: Annotated[int, Query(ge=0)] = 0,
    nodule: int = 0,
    result: int | None = None,  # The id of an earlier one.
) -> Response:
    """Shows one file, and in it one finding or, with 0, the whole file. Both count from 1."""
    case, exam = get_exam(service, caller, case_id)
    if file > len(case.inputs):
        raise Problem(404, "The case has no such file.")
    return render(
        request,
        "cases/case.html",
        case=case,
        file=file,
        finding=finding,
        exam=exam,
        filing=get_filing(service, caller, case_id),
        history=get_history(service, caller, case_id) if case.patient else None,
        nodule=shown_nodule(exam, number=nodule, file=file, finding=finding),
        clinical=CLINICAL,
        viewing=viewing(service, caller, case, case.inputs[file - 1], result),
        reads=get_reads(service, caller, case_id),
        bundle_of=partial(bundle_of, service),
        active_tasks=partial(active_bundles, service),
    )
