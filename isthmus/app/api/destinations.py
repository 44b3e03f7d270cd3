"""Where reports go, and what became of each delivery."""

from typing import Annotated

from fastapi import APIRouter, Query

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.deliveries import destinations, history
from isthmus.app.deliveries.views import (
    ConnectionTest,
    DeliveryPage,
    DestinationList,
    DestinationView,
    NewDestination,
    Retried,
    SavedDestination,
)
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1", tags=["Sending"], max_body_size=16 * 1024)


@router.get("/admin/destinations")
def list_destinations(service: CurrentService, caller: CurrentCaller) -> DestinationList:
    return destinations.list_destinations(service)


@router.post("/admin/destinations", status_code=201)
def add_destination(service: CurrentService, caller: CurrentCaller, new: NewDestination) -> SavedDestination:
    """It gets the reports that are signed from now on."""
    return destinations.save_destination(service, new)


@router.get("/admin/destinations/{destination_id}")
def get_destination(service: CurrentService, caller: CurrentCaller, destination_id: RowId) -> DestinationView:
    return destinations.get_destination(service, destination_id)


@router.put("/admin/destinations/{destination_id}")
def change_destination(
    service: CurrentService, caller: CurrentCaller, destination_id: RowId, new: NewDestination
) -> SavedDestination:
    return destinations.save_destination(service, new, destination_id)


@router.delete("/admin/destinations/{destination_id}", status_code=204)
def remove_destination(service: CurrentService, caller: CurrentCaller, destination_id: RowId) -> None:
    """What it has not been sent yet is dropped."""
    destinations.remove_destination(service, destination_id)


@router.post("/admin/destinations/{destination_id}/test")
def test_connection(service: CurrentService, caller: CurrentCaller, destination_id: RowId) -> ConnectionTest:
    """A C-ECHO, or a signed call of the type `test`."""
    return destinations.try_connection(service, destination_id)


@router.post("/admin/destinations/{destination_id}/secret")
def renew_webhook_secret(service: CurrentService, caller: CurrentCaller, destination_id: RowId) -> SavedDestination:
    return destinations.renew_secret(service, destination_id)


@router.get("/admin/deliveries")
def list_deliveries(
    service: CurrentService,
    caller: CurrentCaller,
    state: Annotated[history.Shown | None, Query(description="`failing`: failed, or pending after an error")] = None,
    cursor: history.Cursor = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> DeliveryPage:
    return history.list_deliveries(service, state, cursor, limit)


@router.post("/admin/deliveries/retry")
def retry_failing_deliveries(service: CurrentService, caller: CurrentCaller) -> Retried:
    return history.retry_failing(service)


@router.post("/admin/deliveries/{delivery_id}/retry")
def retry_delivery(service: CurrentService, caller: CurrentCaller, delivery_id: RowId) -> Retried:
    """At once, whatever its state."""
    return history.retry(service, delivery_id)


@router.get("/exams/{case_id}/deliveries")
def get_deliveries_of_case(service: CurrentService, caller: CurrentCaller, case_id: str) -> DeliveryPage:
    """For physicians."""
    return history.deliveries_of(service, caller, case_id)
