"""The report of an exam in which each nodule has its own picture, in every form."""

import io
import json
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import dcmread, uid

from benchmarks.features.desk import PATIENCE, Desk, open_desk
from benchmarks.features.table import BROWSER, C_STORE, REST, Clock, Row, compare, warm_up
from tests.support.cases import CASES, picture
from tests.support.exports import add_destination, deliveries, node
from tests.support.patients import EXAMS, change, describe_nodule, upload
from tests.support.peers import Orthanc
from tests.support.reports import report_of, sign, words_in
from tests.support.servers import eventually
from tests.support.studies import image

# By title: the route, and how to read its text.
EXPORTS = {
    "PDF": ("report.pdf", words_in),
    "FHIR bundle": ("fhir", lambda content: str(json.loads(content))),
    "DICOM SR": ("sr", lambda content: str(dcmread(io.BytesIO(content)))),
    "All DICOM objects": ("dicom.zip", lambda content: _in_zip(content, "sr-1.dcm")),
}


def _in_zip(content: bytes, name: str) -> str:
    return zipfile.ZipFile(io.BytesIO(content)).read(name).decode(errors="ignore")


def _exam(desk: Desk, nodules: int) -> dict:
    pixels, study = np.asarray(Image.open(io.BytesIO(picture())).convert("L")), uid.generate_uid()[:50]
    case = upload(desk.rest, *(image(n + 1, pixels=pixels, study=study) for n in range(nodules)), wait=PATIENCE)
    exam = desk.get(f"{EXAMS}/{case['id']}")
    for view in exam["ungrouped"][: nodules - len(exam["nodules"])]:
        found = {key: view["picture"][key] for key in ("result_id", "finding")}
        change(desk.rest, "POST", case, "nodules", {"view": found}).raise_for_status()
    for number in range(1, nodules + 1):
        describe_nodule(desk.rest, case, number, 16, 12, 9)
    return case


def exports(data: Path, scratch: Path) -> Iterator[Row]:
    def show(path: str, nodules: int, clock: Clock) -> None:
        page, case = desk.page, exam(nodules)
        with desk.timing(clock):
            page.goto(f"/cases/{case['id']}{path}")
        assert f"Nodule {nodules}" in page.content()

    def download(title: str, nodules: int, clock: Clock) -> None:
        case, (route, read) = exam(nodules), EXPORTS[title]
        with desk.timing(clock):
            reply = desk.rest.get(f"{CASES}/{case['id']}/{route}").raise_for_status()
        assert f"Nodule {nodules}" in read(reply.content)

    def deliver(nodules: int, clock: Clock) -> None:
        report, before = report_of(desk.rest, _exam(desk, nodules)), len(pacs.files())
        with desk.timing(clock):
            sign(desk.rest, report).raise_for_status()
            eventually(lambda: {each["state"] for each in deliveries(desk.rest)} == {"sent"}, "the delivery")
        assert len(pacs.files()) - before == 2 + nodules

    with open_desk(scratch) as desk:
        exam = cache(partial(_exam, desk))
        for title, path in {"Case page": "", "Report page": "/report"}.items():
            warm_up(partial(show, path), 1)
            yield compare(title, BROWSER, partial(show, path), 1, "nodules")
        for title in EXPORTS:
            download(title, 1, first := Clock())
            if title in ("PDF", "DICOM SR"):
                yield Row(f"{title}, the first after a start", REST, "1 nodule", first)
            yield compare(title, REST, partial(download, title), 1, "nodules")
        with Orthanc(desk.new_folder()) as pacs:
            add_destination(desk.rest, node(pacs.port))
            yield compare("Signing, until the PACS has all objects", C_STORE, deliver, 1, "nodules")
