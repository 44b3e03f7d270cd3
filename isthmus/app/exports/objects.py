"""The DICOM objects of a report. Import this module late: DICOM's libraries are slow to load, and large."""

import io
from collections.abc import Collection, Iterator

from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage

from isthmus.app.exports.captures import captures
from isthmus.app.exports.kinds import ObjectKind, report_code
from isthmus.app.exports.series import Series
from isthmus.app.exports.structured_report import concept, structured_report
from isthmus.app.exports.study import Study
from isthmus.app.reports.pdf import as_pdf, pictures_of
from isthmus.app.reports.views import Report
from isthmus.app.site import Site


def objects_of(site: Site, report: Report, study: Study, kinds: Collection[ObjectKind]) -> Iterator[Dataset]:
    if "sr" in kinds:
        yield structured_report(report, study)
    if "pdf" in kinds:
        yield _encapsulated(report, study, as_pdf(site, report))
    if "sc" in kinds:
        yield from captures(report, study, pictures_of(site, report))


def as_file(made: Dataset) -> bytes:
    buffer = io.BytesIO()
    made.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def _encapsulated(report: Report, study: Study, pdf: bytes) -> Dataset:
    return Series(report, study, "report as PDF").document(
        EncapsulatedPDFStorage,
        "DOC",
        ConversionType="WSD",
        BurnedInAnnotation="YES",
        AcquisitionDateTime=None,
        DocumentTitle=f"{report.title}. {report.standing}",
        ConceptNameCodeSequence=[concept(report_code(report))],
        MIMETypeOfEncapsulatedDocument="application/pdf",
        EncapsulatedDocumentLength=len(pdf),
        EncapsulatedDocument=pdf + b"\0" * (len(pdf) % 2),
    )
