from fastapi import APIRouter

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.inbound import senders
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1/admin/senders", tags=["DICOM"], max_body_size=1024)


@router.get("")
def list_senders(service: CurrentService, caller: CurrentCaller) -> senders.SenderList:
    """The nodes that may use C-ECHO and C-STORE, and those that were turned away lately."""
    return senders.list_senders(service)


@router.post("", status_code=201)
def add_sender(service: CurrentService, caller: CurrentCaller, new: senders.NewSender) -> senders.SenderView:
    return senders.add_sender(service, new)


@router.delete("/{sender_id}", status_code=204)
def remove_sender(service: CurrentService, caller: CurrentCaller, sender_id: str) -> None:
    """It holds at once, even for an association that is open."""
    senders.remove_sender(service, sender_id)
