"""What our DICOM objects have in common."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import version

from pydicom import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian

from isthmus.app.database import now
from isthmus.app.exports.study import Study, derived_uid, item
from isthmus.app.reports.views import Report
from isthmus.models.inputs.dicom import MANUFACTURER

SOFTWARE_VERSION = version("isthmus-cds")
_NUMBERS = {"report": 9001, "report as PDF": 9002, "key images": 9003}  # High, to sort after the scanner's series.
# Of the patient and the study. They must be there, if only empty (PS3.3 C.7.1.1, C.7.2.1).
_REQUIRED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


@dataclass(frozen=True)
class Series:
    report: Report
    study: Study
    name: str

    @property
    def uid(self) -> str:
        """Each state of a preliminary report has its own. Addenda join the signed report's."""
        # A client's copy of a signed report may say less of the patient, and is then another object.
        state = self.report.particulars() if self.report.signature else self.report.fingerprint
        return derived_uid(self.report.case_id, self.name, state)

    def instance_uid(self, number: int) -> str:
        return derived_uid(self.uid, number)

    @cached_property
    def moment(self) -> datetime:
        """In the server's time zone, as the study's own times presumably are."""
        return (self.report.signatures[-1].signed_at if self.report.signature else now()).astimezone()

    def instance(self, number: int, sop_class_uid: str, modality: str, **own: object) -> Dataset:
        """Every time in it is the signature's, so that a signed report always gives the same bytes.

        It is not one of highdicom's classes, since the first of those loads over 100 MB of the standard's tables.
        """
        marks = ["SIMULATED"] * self.report.simulated + ["PRELIMINARY"] * (not self.report.signature)
        day, time = f"{self.moment:%Y%m%d}", f"{self.moment:%H%M%S}"
        made = item(
            SpecificCharacterSet="ISO_IR 192",
            SOPClassUID=sop_class_uid,
            SOPInstanceUID=self.instance_uid(number),
            InstanceNumber=number,
            Modality=modality,
            SeriesInstanceUID=self.uid,
            SeriesNumber=_NUMBERS[self.name],
            SeriesDescription=" ".join([*marks, f"Isthmus {self.name}, research use"]),
            Manufacturer=MANUFACTURER,
            ManufacturerModelName=MANUFACTURER,
            SoftwareVersions=SOFTWARE_VERSION,
            ContentQualification="RESEARCH",
            ContentDate=day,
            ContentTime=time,
            InstanceCreationDate=day,
            InstanceCreationTime=time,
            **dict.fromkeys(_REQUIRED),
            **own,
        )
        made.update(self.study.tags)
        made.file_meta = FileMetaDataset()
        made.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        return made

    def document(self, sop_class_uid: str, modality: str, **own: object) -> Dataset:
        """A report with an addendum names the edition that it replaces."""
        edition, verified = len(self.report.addenda) + 1, "VERIFIED" if self.report.signature else "UNVERIFIED"
        made = self.instance(edition, sop_class_uid, modality, VerificationFlag=verified, **own)
        if self.report.addenda:
            earlier = item(ReferencedSOPClassUID=sop_class_uid, ReferencedSOPInstanceUID=self.instance_uid(edition - 1))
            series = item(SeriesInstanceUID=self.uid, ReferencedSOPSequence=[earlier])
            made.PredecessorDocumentsSequence = [
                item(StudyInstanceUID=made.StudyInstanceUID, ReferencedSeriesSequence=[series])
            ]
        return made
