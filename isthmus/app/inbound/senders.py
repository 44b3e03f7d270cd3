"""The DICOM nodes that an admin has listed, and those that were turned away."""

import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.cases.reading import CASE_ID
from isthmus.app.database import now
from isthmus.app.inbound.origins import Origin
from isthmus.app.inbound.tables import Rejection, Sender
from isthmus.app.inbound.titles import OWN_TITLE, AeTitle
from isthmus.app.problems import Problem
from isthmus.app.site import Site

MOST_REJECTIONS = 50
REJECTIONS_SHOWN_FOR = timedelta(days=7)
SEEN_NOTED_EVERY = timedelta(minutes=1)  # Some nodes open an association for each image.


def _checked_address(typed: str) -> str:
    try:
        network = ip_network(typed.strip().partition("%")[0])
    except ValueError:
        raise ValueError("give an IP address such as 192.0.2.7, or a network such as 192.0.2.0/24") from None
    return _plain(str(network.network_address)) if network.num_addresses == 1 else str(network)


class NewSender(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: AeTitle
    address: Annotated[str, AfterValidator(_checked_address)] = Field(description="An IP address, or a network")


class SenderView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    title: str
    address: str
    created_at: datetime
    last_seen_at: datetime | None


class RejectionView(BaseModel):
    title: str
    address: str
    called_title: str = Field(description=f"Whom it asked for. Anything but {OWN_TITLE} is rejected")
    listed: bool
    attempts: int
    last_at: datetime


class SenderList(BaseModel):
    senders: list[SenderView]
    rejected: list[RejectionView] = Field(description="In the last week, and still for a reason. The latest first")


def list_senders(site: Site) -> SenderList:
    with site.database.read() as session:
        senders = session.scalars(select(Sender).order_by(Sender.title, Sender.address)).all()
        recent = select(Rejection).where(Rejection.last_at > now() - REJECTIONS_SHOWN_FOR)
        rejected = [
            RejectionView(**vars(each), listed=bool(_listed(session, each.title, each.address)))
            for each in session.scalars(recent.order_by(Rejection.last_at.desc())).all()
        ]
    return SenderList(
        senders=[SenderView.model_validate(each) for each in senders],
        rejected=[each for each in rejected if not each.listed or each.called_title != OWN_TITLE],
    )


def add_sender(site: Site, new: NewSender) -> SenderView:
    try:
        with site.database.write() as session:
            session.add(sender := Sender(id=uuid.uuid4().hex, title=new.title, address=new.address))
    except IntegrityError:
        raise Problem(409, "This sender is listed already.") from None
    return SenderView.model_validate(sender)


def remove_sender(site: Site, sender_id: str) -> None:
    """What it has sent stays."""
    with site.database.write() as session:
        if not (CASE_ID.fullmatch(sender_id) and (sender := session.get(Sender, sender_id))):
            raise Problem(404, "There is no such sender.")
        session.delete(sender)


def admit_sender(site: Site, *, title: str, address: str, called_title: str) -> bool:
    """Whether this node may open an association. Either answer is noted for the admin."""
    address = _plain(address)
    with site.database.read() as session:
        sender = _listed(session, title, address)
        was_rejected = session.get(Rejection, (title, address))
    if not sender or called_title != OWN_TITLE:
        _note_rejection(site, title, address, called_title)
        return False
    if was_rejected or not sender.last_seen_at or now() - sender.last_seen_at > SEEN_NOTED_EVERY:
        with site.database.write() as session:
            session.execute(delete(Rejection).filter_by(title=title, address=address))
            if current := session.get(Sender, sender.id):
                current.last_seen_at = now()
    return True


def origin_of(site: Site, *, title: str, address: str) -> Origin | None:
    """None once it has been taken off the list."""
    with site.database.read() as session:
        sender = _listed(session, title, _plain(address))
    return Origin(id=f"sender-{sender.id}", name=sender.title) if sender else None


def _plain(address: str) -> str:
    """A socket for both families gives an IPv4 peer in IPv6's form, and a link-local one with its interface."""
    parsed = ip_address(address.partition("%")[0])
    return str(parsed.ipv4_mapped or parsed) if isinstance(parsed, IPv6Address) else str(parsed)


def _listed(session: Session, title: str, address: str) -> Sender | None:
    namesakes = session.scalars(select(Sender).filter_by(title=title).order_by(Sender.created_at))
    return next((each for each in namesakes.all() if ip_address(address) in ip_network(each.address)), None)


def _note_rejection(site: Site, title: str, address: str, called_title: str) -> None:
    # On PostgreSQL, a second try of the same node may be noted at this moment.
    with suppress(IntegrityError), site.database.write() as session:
        rejection = session.get(Rejection, (title, address)) or Rejection(title=title, address=address, attempts=0)
        rejection.called_title, rejection.attempts, rejection.last_at = called_title, rejection.attempts + 1, now()
        session.add(rejection)
        for old in session.scalars(select(Rejection).order_by(Rejection.last_at.desc()).offset(MOST_REJECTIONS)).all():
            session.delete(old)
