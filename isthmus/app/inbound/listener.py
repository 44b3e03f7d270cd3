"""The DICOM door: C-ECHO and C-STORE, for listed senders only."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from isthmus.app.inbound import senders
from isthmus.app.inbound.conformance import COMPANIONS, IMAGES, SYNTAXES, VERIFICATION, Status
from isthmus.app.inbound.instances import Refusal, read_image
from isthmus.app.inbound.receiving import receive
from isthmus.app.inbound.spooling import Spool, spooling
from isthmus.app.inbound.titles import OWN_TITLE
from isthmus.app.problems import Problem, SetupError
from isthmus.app.site import Site
from isthmus.models.inputs.formats import is_full_disk

MAX_ASSOCIATIONS = 32
MAX_PDU_BYTES = 2**20
LONGEST_PDU_READ_BYTES = 16 * MAX_PDU_BYTES  # Some nodes overstep the size that was agreed.
IDLE_SECONDS = 600  # A scanner that sends as it goes keeps its association open between images.
STALLED_SECONDS = 30

# Result, source and reason (PS3.8 table 9-21).
_UNKNOWN_CALLER, _UNKNOWN_CALLED, _TRY_LATER = (1, 1, 3), (1, 1, 7), (2, 3, 1)

log = logging.getLogger(__name__)

# pynetdicom's messages quote UIDs and tags. Its standard handlers would also build them for every packet.
logging.getLogger("pynetdicom").propagate = False
_config.LOG_HANDLER_LEVEL = "none"


@contextmanager
def listening(site: Site, host: str, port: int) -> Iterator[int]:
    """Gives the port, which matters where `port` is 0."""
    entity = AE(OWN_TITLE)
    entity.maximum_associations, entity.maximum_pdu_size = MAX_ASSOCIATIONS, MAX_PDU_BYTES
    entity.acse_timeout, entity.network_timeout = STALLED_SECONDS, IDLE_SECONDS
    entity.add_supported_context(VERIFICATION)
    for sop_class in (*IMAGES, *COMPANIONS):
        entity.add_supported_context(sop_class, list(SYNTAXES))
    handlers: list[Any] = [
        (evt.EVT_CONN_OPEN, _on_connection),
        (evt.EVT_REQUESTED, _on_request, [site]),
        (evt.EVT_C_STORE, _on_store, [site]),
        (evt.EVT_CONN_CLOSE, _on_close),
    ]
    with spooling(site):
        try:
            server = entity.start_server((host, port), block=False, evt_handlers=handlers)
        except OSError as error:
            raise SetupError(
                f"Cannot listen for DICOM: {error.strerror}. Choose another --dicom-port or --dicom-host."
            ) from None
        assert server
        try:
            yield server.server_address[1]
        finally:
            entity.shutdown()


def _on_connection(event: evt.Event) -> None:
    """pynetdicom would wait for ever for the rest of a packet, and read one of any stated length into memory."""
    connection: Any = event.assoc.dul.socket
    connection.socket.settimeout(STALLED_SECONDS)
    connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    read = connection.recv

    def read_within_limit(size: int) -> bytearray:
        if size > LONGEST_PDU_READ_BYTES:
            raise ConnectionAbortedError
        return read(size)

    connection.recv = read_within_limit


def _on_request(event: evt.Event, site: Site) -> None:
    asked: Any = event.assoc.requestor.primitive
    title, called_title = asked.calling_ae_title, asked.called_ae_title
    try:
        if senders.admit_sender(site, title=title, address=event.assoc.requestor.address, called_title=called_title):
            return
        rejection = _UNKNOWN_CALLER if called_title == OWN_TITLE else _UNKNOWN_CALLED
        log.info("Rejected a DICOM association. The page of senders says whose.")
    except Exception:  # pynetdicom would pass over it, and accept the association.
        log.exception("The list of senders could not be checked.")
        rejection = _TRY_LATER
    event.assoc.acse.send_reject(*rejection)
    event.assoc.kill()


def _on_store(event: evt.Event, site: Site) -> Dataset:
    answer = Dataset()
    try:
        _store(event, site)
        answer.Status = int(Status.SUCCESS)
    except Exception as error:
        refusal = _as_refusal(error)
        log.warning("C-STORE failed with status %04X: %s", refusal.status, refusal.comment)
        answer.Status, answer.ErrorComment = int(refusal.status), refusal.comment
    return answer


def _store(event: evt.Event, site: Site) -> None:
    peer, spool = event.assoc.requestor, event.request._dataset_file
    if not (origin := senders.origin_of(site, title=peer.ae_title, address=peer.address)):
        raise Refusal(Status.NOT_AUTHORISED, "This sender is no longer listed")
    if not isinstance(spool, Spool):
        raise Refusal(Status.CANNOT_UNDERSTAND, "The request has no data set")
    if image := read_image(spool.finished()):
        receive(site, origin, image)


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case Problem(status=413):
            return Refusal(Status.OUT_OF_RESOURCES, "The file is too large")
        case OperationalError() | PoolTimeoutError():
            return Refusal(Status.OUT_OF_RESOURCES, "The database is not available: try again")
        case OSError() if is_full_disk(error):
            return Refusal(Status.OUT_OF_RESOURCES, "The disk is full: try again later")
    log.exception("An instance could not be stored.")
    return Refusal(Status.PROCESSING_FAILURE, "Something went wrong: the server's log says where")


def _on_close(event: evt.Event) -> None:
    """Removes the file of a transfer that broke off."""
    if (message := event.assoc.dimse.message) and message._data_set_file:
        message._data_set_file.close()
