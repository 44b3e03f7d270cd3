"""C-ECHO and C-STORE to a DICOM node."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from isthmus.app.deliveries.errors import TryAgain
from isthmus.app.deliveries.views import DicomNode
from isthmus.app.exports.kinds import OBJECT_TITLES
from isthmus.app.inbound.titles import OWN_TITLE

if TYPE_CHECKING:
    from pydicom import Dataset
    from pynetdicom.association import Association

CONNECT_SECONDS, ANSWER_SECONDS = 10.0, 30.0
_VERIFICATION = "1.2.840.10008.1.1"
_CLASSES = {
    "sr": "1.2.840.10008.5.1.4.1.1.88.33",
    "pdf": "1.2.840.10008.5.1.4.1.1.104.1",
    "sc": "1.2.840.10008.5.1.4.1.1.7",
}
_LITTLE_ENDIAN = ["1.2.840.10008.1.2.1", "1.2.840.10008.1.2"]  # Explicit, then implicit.
_DONE = (0x0000, 0xB000, 0xB006, 0xB007)  # The last three store it with a warning (PS3.4 table B.2-1).
_UNREACHABLE = "No DICOM node answers there. Check the host and the port, and that it is running."


def echo(node: DicomNode) -> None:
    with _associated(node) as association:
        if any(each.abstract_syntax == _VERIFICATION for each in association.accepted_contexts):
            _require_done(association.send_c_echo())


def store(node: DicomNode, objects: Iterable[Dataset]) -> None:
    """They are made only once the node has answered, so one that is down costs nothing."""
    with _associated(node) as association:
        for each in objects:
            if not association.is_established:
                raise TryAgain("It ended the association early.")
            _require_done(association.send_c_store(each))


def _require_done(answer: Dataset) -> None:
    if "Status" not in answer:
        raise TryAgain(f"It broke off, or gave no answer within {ANSWER_SECONDS:g} seconds.")
    if answer.Status not in _DONE:
        full = ": it is out of resources" * (answer.Status >> 8 == 0xA7)
        raise TryAgain(f"It refused with status {answer.Status:04X}{full}.")


@contextmanager
def _associated(node: DicomNode) -> Iterator[Association]:
    from pynetdicom import AE  # Loading it takes long.

    entity = AE(OWN_TITLE)
    entity.connection_timeout = entity.acse_timeout = CONNECT_SECONDS
    entity.dimse_timeout = ANSWER_SECONDS
    for sop_class in (_VERIFICATION, *(_CLASSES[kind] for kind in node.objects)):
        entity.add_requested_context(sop_class, _LITTLE_ENDIAN)
    try:
        association = entity.associate(node.host, node.port, ae_title=node.title)
    except OSError:
        raise TryAgain("Its host name is not known here.") from None
    try:
        if association.is_rejected:
            raise TryAgain(f"It rejected the association. Check its AE title, and that it knows ours, {OWN_TITLE}.")
        refused = {each.abstract_syntax for each in association.rejected_contexts}
        if names := ", ".join(OBJECT_TITLES[kind] for kind in node.objects if _CLASSES[kind] in refused):
            raise TryAgain(f"It does not accept: {names}. Allow that there, or leave it out here.")
        if not association.is_established:
            raise TryAgain(_UNREACHABLE)
        yield association
    finally:
        association.release()
