"""List the DICOM nodes that may send, and see what has arrived."""

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from isthmus.app.inbound import senders
from isthmus.app.inbound.studies import list_studies
from isthmus.app.inbound.titles import OWN_TITLE
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service
from isthmus.app.worklist.listing import Paging

STUDIES_SHOWN = 10

router = APIRouter(prefix="/admin/senders")


def _page(request: Request, service: Service, problem: Problem | None = None, **typed: str) -> Response:
    return render(
        request,
        "admin/senders.html",
        problem=problem,
        nodes=senders.list_senders(service),
        studies=list_studies(service, request.state.caller, Paging(limit=STUDIES_SHOWN)).studies,
        own_title=OWN_TITLE,
        dicom_port=getattr(request.app.state, "dicom_port", None),
        typed=typed,
    )


@router.get("")
def senders_page(request: Request, service: CurrentService) -> Response:
    return _page(request, service)


@router.post("")
def add_sender(request: Request, service: CurrentService, title: Text = "", address: Text = "") -> Response:
    try:
        senders.add_sender(service, senders.NewSender(title=title, address=address))
    except ValidationError as error:
        fault = error.errors()[0]["msg"].removeprefix("Value error, ")
        return _page(
            request, service, Problem(422, f"The sender was not listed: {fault}."), title=title, address=address
        )
    except Problem as problem:
        return _page(request, service, problem)
    return see(router.prefix)


@router.post("/{sender_id}/remove")
def remove_sender(service: CurrentService, sender_id: str) -> Response:
    senders.remove_sender(service, sender_id)
    return see(router.prefix)
