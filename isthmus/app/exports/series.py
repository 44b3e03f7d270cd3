"""What our DICOM objects have in common."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any

from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian

from isthmus.app.database import now
from isthmus.app.exports.study import Study, derived_uid, item
from isthmus.app.reports.views import Report
from isthmus.models.inputs.dicom import MANUFACTURER

SOFTWARE_VERSION = version("isthmus-cds")
_NUMBERS = {"report": 9001, "report as PDF": 9002, "key images": 9003}  # High, to sort after the scanner's series.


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

    def arguments(self, number: int) -> dict[str, Any]:
        """For highdicom. `finish` adds the patient, since highdicom would quote an odd name in a warning."""
        marks = ["SIMULATED"] * self.report.simulated + ["PRELIMINARY"] * (not self.report.signature)
        return {
            "series_instance_uid": self.uid,
            "series_number": _NUMBERS[self.name],
            "series_description": " ".join([*marks, f"Isthmus {self.name}, research use"]),
            "sop_instance_uid": self.instance_uid(number),
            "instance_number": number,
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": MANUFACTURER,
            "software_versions": SOFTWARE_VERSION,
            "content_qualification": "RESEARCH",
            "specific_character_set": "ISO_IR 192",
            "transfer_syntax_uid": ExplicitVRLittleEndian,
        }

    def finish(self, made: Dataset) -> Dataset:
        """Every time in it is the signature's, so that a signed report always gives the same bytes."""
        made.update(self.study.tags)
        made.ContentDate = made.InstanceCreationDate = f"{self.moment:%Y%m%d}"
        made.ContentTime = made.InstanceCreationTime = f"{self.moment:%H%M%S}"
        for each in made.get("ContributingEquipmentSequence", ()):
            each.ContributionDateTime = f"{self.moment:%Y%m%d%H%M%S%z}"
        return made

    def finish_document(self, made: Dataset) -> Dataset:
        """A report with an addendum names the edition that it replaces."""
        if self.report.addenda:
            earlier = item(
                ReferencedSOPClassUID=made.SOPClassUID,
                ReferencedSOPInstanceUID=self.instance_uid(made.InstanceNumber - 1),
            )
            series = item(SeriesInstanceUID=self.uid, ReferencedSOPSequence=[earlier])
            made.PredecessorDocumentsSequence = [
                item(StudyInstanceUID=self.study.tags.StudyInstanceUID, ReferencedSeriesSequence=[series])
            ]
        return self.finish(made)
