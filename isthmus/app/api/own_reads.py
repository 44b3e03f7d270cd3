from fastapi import APIRouter
from pydantic import BaseModel, Field

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.own_reads import hiding, recording
from isthmus.app.service import CurrentService


class Setting(BaseModel):
    on: bool = Field(description="Physicians see no model opinion on a case until they have entered their own")


router = APIRouter(prefix="/api/v1", tags=["Own read first"], max_body_size=1024)


@router.get("/own-read-first")
def get_setting(service: CurrentService, caller: CurrentCaller) -> Setting:
    return Setting(on=hiding.get_own_read_first(service))


@router.put("/own-read-first")
def change_setting(service: CurrentService, caller: CurrentCaller, setting: Setting) -> Setting:
    hiding.set_own_read_first(service, setting.on)
    return setting


@router.get("/exams/{case_id}/reads")
def list_reads(service: CurrentService, caller: CurrentCaller, case_id: str) -> list[recording.ReadView]:
    """Every physician's, oldest first. Empty while the case's opinions are hidden from the caller."""
    return recording.get_reads(service, caller, case_id)


@router.post("/exams/{case_id}/reads", status_code=201)
def add_read(
    service: CurrentService, caller: CurrentCaller, case_id: str, new: recording.NewRead
) -> list[recording.ReadView]:
    """Earlier reads stay on record."""
    recording.record_read(service, caller, case_id, new)
    return recording.get_reads(service, caller, case_id)
