"""Set up where reports go, and see what has not arrived."""

from collections.abc import Mapping
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from isthmus.app.api.cases import RowId
from isthmus.app.deliveries import destinations, history
from isthmus.app.deliveries.views import ConnectionTest, DestinationView, NewDestination, SavedDestination
from isthmus.app.exports.kinds import OBJECT_TITLES
from isthmus.app.inbound.titles import OWN_TITLE
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service

DELIVERIES_SHOWN = 10
_LABELS = {"name": "Name", "host": "Host", "port": "Port", "title": "AE title", "objects": "It gets", "url": "Address"}

router = APIRouter(prefix="/admin/destinations")


def _page(
    request: Request,
    service: Service,
    saved: SavedDestination | None = None,
    tested: tuple[str, ConnectionTest] | None = None,
) -> Response:
    return render(
        request,
        "admin/destinations.html",
        destinations=destinations.list_destinations(service).destinations,
        failing=history.list_deliveries(service, "failing", limit=DELIVERIES_SHOWN),
        latest=history.list_deliveries(service, limit=DELIVERIES_SHOWN),
        OBJECT_TITLES=OBJECT_TITLES,
        saved=saved,
        tested=tested,
    )


def _form(request: Request, typed: Mapping[str, object], problem: Problem | None = None) -> Response:
    values = {"OBJECT_TITLES": OBJECT_TITLES, "OWN_TITLE": OWN_TITLE}
    return render(request, "admin/destination.html", problem=problem, typed=typed, **values)


def _as_fields(stored: DestinationView) -> dict[str, object]:
    fields = stored.model_dump(mode="json")
    return fields | fields["target"] | dict.fromkeys(fields["target"].get("objects", ()), True)


def _from_fields(fields: Mapping[str, str]) -> NewDestination:
    target: dict[str, object] = {key: fields[key] for key in ("kind", "host", "port", "title", "url") if key in fields}
    if target.get("kind") == "dicom":
        target["objects"] = [each for each in OBJECT_TITLES if each in fields]
    switches = {key: key in fields for key in ("paused", "preliminary")}
    try:
        return NewDestination.model_validate({"name": fields.get("name", ""), "target": target, **switches})
    except ValidationError as error:
        fault = error.errors()[0]
        reason = "tick at least one" if fault["type"] == "too_short" else fault["msg"].removeprefix("Value error, ")
        raise Problem(422, f"{_LABELS.get(str(fault['loc'][-1]), 'Kind')}: {reason}.") from None


def _saved(request: Request, service: Service, saved: SavedDestination) -> Response:
    return _page(request, service, saved=saved) if saved.new_secret else see(router.prefix)


def _save(request: Request, service: Service, fields: Mapping[str, str], destination_id: int | None = None) -> Response:
    try:
        return _saved(request, service, destinations.save_destination(service, _from_fields(fields), destination_id))
    except Problem as problem:
        return _form(request, {**fields, "id": destination_id}, problem)


@router.get("")
def destinations_page(request: Request, service: CurrentService) -> Response:
    return _page(request, service)


@router.get("/new")
def new_destination_page(request: Request, kind: Literal["dicom", "webhook"] = "dicom") -> Response:
    return _form(request, {"kind": kind, **dict.fromkeys(OBJECT_TITLES, True)})


@router.post("")
def add_destination(request: Request, service: CurrentService, fields: Fields) -> Response:
    return _save(request, service, fields)


@router.get("/deliveries")
def deliveries_page(
    request: Request, service: CurrentService, state: history.Shown | None = None, cursor: history.Cursor = None
) -> Response:
    return render(request, "admin/deliveries.html", state=state, page=history.list_deliveries(service, state, cursor))


@router.post("/deliveries/retry")
def retry_failing_deliveries(service: CurrentService) -> Response:
    history.retry_failing(service)
    return see(f"{router.prefix}/deliveries")


@router.post("/deliveries/{delivery_id}/retry")
def retry_delivery(service: CurrentService, delivery_id: RowId) -> Response:
    history.retry(service, delivery_id)
    return see(router.prefix)


@router.get("/{destination_id}")
def destination_page(request: Request, service: CurrentService, destination_id: RowId) -> Response:
    return _form(request, _as_fields(destinations.get_destination(service, destination_id)))


@router.post("/{destination_id}")
def change_destination(request: Request, service: CurrentService, destination_id: RowId, fields: Fields) -> Response:
    return _save(request, service, fields, destination_id)


@router.post("/{destination_id}/test")
def test_connection(request: Request, service: CurrentService, destination_id: RowId) -> Response:
    name = destinations.get_destination(service, destination_id).name
    return _page(request, service, tested=(name, destinations.try_connection(service, destination_id)))


@router.post("/{destination_id}/secret")
def renew_webhook_secret(request: Request, service: CurrentService, destination_id: RowId) -> Response:
    return _saved(request, service, destinations.renew_secret(service, destination_id))


@router.post("/{destination_id}/remove")
def remove_destination(service: CurrentService, destination_id: RowId) -> Response:
    destinations.remove_destination(service, destination_id)
    return see(router.prefix)
