"""Set up and test the places that reports go to."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.database import now
from isthmus.app.deliveries import nodes, webhooks
from isthmus.app.deliveries.errors import TryAgain
from isthmus.app.deliveries.tables import Destination
from isthmus.app.deliveries.views import (
    TARGET,
    ConnectionTest,
    DestinationList,
    DestinationView,
    NewDestination,
    SavedDestination,
    Webhook,
)
from isthmus.app.problems import Problem
from isthmus.app.site import Site


def _require(session: Session, destination_id: int) -> Destination:
    if not (found := session.get(Destination, destination_id)):
        raise Problem(404, "There is no such destination.")
    return found


@contextmanager
def _writing(site: Site) -> Iterator[Session]:
    try:
        with site.database.write() as session:
            yield session
    except IntegrityError:
        raise Problem(409, "Another destination has this name.") from None


def list_destinations(site: Site) -> DestinationList:
    with site.database.read() as session:
        rows = session.scalars(select(Destination).order_by(Destination.id))
        return DestinationList(destinations=[DestinationView.model_validate(each) for each in rows])


def get_destination(site: Site, destination_id: int) -> DestinationView:
    with site.database.read() as session:
        return DestinationView.model_validate(_require(session, destination_id))


def save_destination(site: Site, new: NewDestination, destination_id: int | None = None) -> SavedDestination:
    """A new one gets the reports that are signed from now on. A changed one keeps its deliveries."""
    with _writing(site) as session:
        row = Destination() if destination_id is None else _require(session, destination_id)
        if row.target and row.target["kind"] != new.target.kind:
            raise Problem(409, "A destination keeps its kind. Add another one.")
        row.name, row.target, row.paused = new.name, new.target.model_dump(mode="json"), new.paused
        row.preliminary_since = (row.preliminary_since or now()) if new.preliminary else None
        secret = webhooks.new_secret() if isinstance(new.target, Webhook) and not row.secret else None
        row.secret = row.secret or secret
        session.add(row)
    return SavedDestination.model_validate(row).model_copy(update={"new_secret": secret})


def renew_secret(site: Site, destination_id: int) -> SavedDestination:
    with site.database.write() as session:
        row = _require(session, destination_id)
        if not row.secret:
            raise Problem(409, "Only a webhook has a secret.")
        row.secret = webhooks.new_secret()
    return SavedDestination.model_validate(row).model_copy(update={"new_secret": row.secret})


def remove_destination(site: Site, destination_id: int) -> None:
    """Its deliveries go with it."""
    with site.database.write() as session:
        session.delete(_require(session, destination_id))


def try_connection(site: Site, destination_id: int) -> ConnectionTest:
    """Sends nothing of any case."""
    with site.database.read() as session:
        row = _require(session, destination_id)
    try:
        if isinstance(target := TARGET.validate_python(row.target), Webhook):
            webhooks.announce_test(target, str(row.secret))
            return ConnectionTest(ok=True, detail="It accepted a signed call of the type “test”.")
        nodes.echo(target)
        return ConnectionTest(ok=True, detail="It answers, and accepts each kind of object that it is to get.")
    except TryAgain as error:
        return ConnectionTest(ok=False, detail=str(error))
