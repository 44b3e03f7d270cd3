"""What can be made of a report, and what kind of report it is."""

from typing import Literal

from isthmus.app.reports.coded import Code
from isthmus.app.reports.views import Report
from isthmus.models.inputs.source import MRI, ULTRASOUND

ObjectKind = Literal["sr", "pdf", "sc"]
OBJECT_TITLES: dict[ObjectKind, str] = {"sr": "Structured report", "pdf": "PDF", "sc": "Key images"}


def report_code(report: Report) -> Code:
    kinds = {each.kind for each in report.coded.files}
    if MRI in kinds:
        return Code(scheme="LN", value="18748-4", meaning="Diagnostic Imaging Report")
    if ULTRASOUND in kinds:
        return Code(scheme="LN", value="25010-0", meaning="US Thyroid Report")
    return Code(scheme="99ISTHMUS", value="thyroid_report", meaning="Thyroid report")
