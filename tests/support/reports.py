"""Reports through REST."""

import io
import unicodedata

from pypdf import PdfReader

from tests.support.cases import CASES
from tests.support.patients import EXAMS


def report_of(client, case, **options):
    reply = client.get(f"{EXAMS}/{case['id']}/report", **options)
    assert reply.status_code == 200, reply.text
    return reply.json()


def section(report, key):
    return next(each for each in report["sections"] if each["key"] == key)


def _send(client, method, report, path, body, **options):
    url = f"{EXAMS}/{report['case_id']}/report{path}"
    return client.request(method, url, params={"revision": report["revision"]}, json=body, **options)


def write(client, report, texts, **options):
    return _send(client, "PATCH", report, "", {"seen": report["fingerprint"], "texts": texts}, **options)


def sign(client, report, **options):
    return _send(client, "POST", report, "/signature", {"seen": report["fingerprint"]}, **options)


def add_addendum(client, report, text, **options):
    return _send(client, "POST", report, "/addenda", {"text": text}, **options)


def text_of(client, case, **options):
    reply = client.get(f"{CASES}/{case['id']}/report.txt", **options)
    assert reply.status_code == 200, reply.text
    return reply.text


def pdf_of(client, case, **options):
    reply = client.get(f"{CASES}/{case['id']}/report.pdf", **options)
    assert (reply.status_code, reply.headers["content-type"]) == (200, "application/pdf"), reply.text
    return reply.content


def words_in(pdf):
    text = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    return " ".join(unicodedata.normalize("NFKC", text).split())
