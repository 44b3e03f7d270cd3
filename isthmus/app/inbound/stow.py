"""STOW-RS: store the files of one request, and answer as PS3.18 10.5.3 says."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from isthmus.app.cases.uploads import Upload
from isthmus.app.inbound.conformance import Status
from isthmus.app.inbound.instances import Label, Refusal, label_of, read_image
from isthmus.app.inbound.origins import Origin
from isthmus.app.inbound.receiving import receive
from isthmus.app.problems import Problem
from isthmus.app.site import Site

Attributes = dict[str, dict[str, Any]]  # A data set in DICOM's JSON model (PS3.18 annex F).


@dataclass(frozen=True)
class Receipt:
    label: Label
    study_id: str | None = None
    refusal: Refusal | None = None


def store_upload(site: Site, origin: Origin, upload: Upload, only_study_uid: str | None) -> list[Receipt]:
    """A bad file costs that file alone."""
    upload.end_file()
    if not upload.files:
        raise Problem(400, "The body has no part. Send one DICOM file in each.")
    return [_store_file(site, origin, file.path, only_study_uid) for file in upload.files]


def _store_file(site: Site, origin: Origin, path: Path, only_study_uid: str | None) -> Receipt:
    try:
        if not (image := read_image(path)):
            return Receipt(label_of(path))
        if only_study_uid not in (None, image.study_uid):
            raise Refusal(Status.DOES_NOT_MATCH, "The image belongs to another study than the URL names")
        return Receipt(image.label, receive(site, origin, image))
    except Refusal as refusal:
        return Receipt(label_of(path), refusal=refusal)


def http_status(receipts: Sequence[Receipt]) -> HTTPStatus:
    failures = [each.refusal.status for each in receipts if each.refusal]
    if len(failures) < len(receipts):
        return HTTPStatus.ACCEPTED if failures else HTTPStatus.OK
    return HTTPStatus.BAD_REQUEST if set(failures) == {Status.CANNOT_UNDERSTAND} else HTTPStatus.CONFLICT


def response_of(receipts: Sequence[Receipt]) -> Attributes:
    """Each Retrieve URL is empty, since no instance can be fetched again."""
    response: Attributes = {"00081190": {"vr": "UR"}}
    for receipt in receipts:
        sequence, item = _item(receipt)
        response.setdefault(sequence, {"vr": "SQ", "Value": []})["Value"].append(item)
    return dict(sorted(response.items()))


def _item(receipt: Receipt) -> tuple[str, Attributes]:
    label, refusal = receipt.label, receipt.refusal
    named = {"00081150": _value("UI", label.sop_class), "00081155": _value("UI", label.uid)}
    if not refusal:
        return "00081199", named | {"00081190": {"vr": "UR"}}  # Referenced SOP Sequence.
    comment, reason = {"00000902": _value("LO", refusal.comment)}, {"00081197": _value("US", int(refusal.status))}
    if label.sop_class and label.uid:
        return "00081198", comment | named | reason  # Failed SOP Sequence.
    return "0008119A", comment | reason  # Other Failures Sequence.


def _value(representation: str, value: str | int) -> dict[str, Any]:
    return {"vr": representation, "Value": [value]} if value else {"vr": representation}


def as_xml(attributes: Attributes) -> bytes:
    """In the Native DICOM Model (PS3.19 A.1)."""
    root = Element("NativeDicomModel", xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM")
    _append(root, attributes)
    return tostring(root, "utf-8", xml_declaration=True)


def _append(parent: Element, attributes: Attributes) -> None:
    for tag, attribute in attributes.items():
        element = SubElement(parent, "DicomAttribute", {"tag": tag, "vr": attribute["vr"]})
        for number, value in enumerate(attribute.get("Value", ()), start=1):
            if attribute["vr"] == "SQ":
                _append(SubElement(element, "Item", number=str(number)), value)
            else:
                SubElement(element, "Value", number=str(number)).text = str(value)
