"""Destinations and deliveries, as pages and REST take and show them."""

import re
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_address
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, HttpUrl, StringConstraints, TypeAdapter

from isthmus.app.deliveries.tables import DeliveryState
from isthmus.app.exports.kinds import OBJECT_TITLES, ObjectKind
from isthmus.app.inbound.titles import AeTitle

_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}\.?", re.IGNORECASE | re.ASCII)


def _host(typed: str) -> str:
    with suppress(ValueError):
        return str(ip_address(typed))
    if not _HOST_NAME.fullmatch(typed):
        raise ValueError("give a host name or an IP address, without a scheme or a port")
    return typed


def _without_password(url: HttpUrl) -> HttpUrl:
    if url.username or url.password:
        raise ValueError("leave the name and password out: the signature tells the receiver who is calling")
    return url


def _visible(name: str) -> str:
    if not name.isprintable():
        raise ValueError("use visible characters only")
    return name


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class DicomNode(_Strict):
    kind: Literal["dicom"]
    host: Annotated[str, StringConstraints(max_length=253), AfterValidator(_host)]
    port: int = Field(ge=1, le=65535)
    title: AeTitle
    objects: list[ObjectKind] = Field(list(OBJECT_TITLES), min_length=1, max_length=3, description="What it gets")

    def __str__(self) -> str:
        return f"{self.title} at {self.host}, port {self.port}"


class Webhook(_Strict):
    kind: Literal["webhook"]
    url: Annotated[HttpUrl, AfterValidator(_without_password)]

    def __str__(self) -> str:
        return str(self.url)


Target = Annotated[DicomNode | Webhook, Field(discriminator="kind")]
TARGET: TypeAdapter[Target] = TypeAdapter(Target)


class NewDestination(_Strict):
    name: Annotated[str, StringConstraints(min_length=1, max_length=80), AfterValidator(_visible)]
    target: Target
    paused: bool = Field(False, description="Deliveries wait meanwhile")
    preliminary: bool = Field(False, description="Also send each new case's unsigned draft, when its analysis ends")


class DestinationView(NewDestination):
    model_config = ConfigDict(from_attributes=True)

    id: int


class SavedDestination(DestinationView):
    new_secret: str | None = Field(None, description="What a webhook's calls are signed with. It is told only once")


class DestinationList(BaseModel):
    destinations: list[DestinationView]


class ConnectionTest(BaseModel):
    ok: bool
    detail: str


class DeliveryView(BaseModel):
    id: int
    case_id: str
    destination_id: int
    destination: str
    edition: int = Field(description="0 is preliminary, 1 is as signed, and each addendum adds one")
    state: DeliveryState = Field(description="`dropped`: there turned out to be nothing to send")
    attempts: int
    error: str | None = Field(description="Why the last attempt failed, or why it was dropped")
    created_at: datetime
    due_at: datetime = Field(description="Of the next attempt, while it is pending")
    sent_at: datetime | None

    @property
    def edition_in_words(self) -> str:
        return {0: "Preliminary", 1: "Signed"}.get(self.edition, f"With addendum {self.edition - 1}")


class DeliveryPage(BaseModel):
    deliveries: list[DeliveryView] = Field(description="Newest first")
    next_cursor: str | None = None


class Retried(BaseModel):
    count: int
