"""The study that a report's DICOM objects belong to. Whatever its files lack or garble, its tags are valid."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset

from isthmus.app.exports.sources import dicom_files
from isthmus.app.reports.coded import File, derived_id
from isthmus.app.reports.views import Report
from isthmus.app.site import Site
from isthmus.models.inputs import dicom
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.source import UnreadableError

NO_STUDY = "The case has no DICOM file, so there is no study to add to."

# Not the strict form: an archive knows a study by its UID even where an anonymiser has spoilt that.
_UID = re.compile(r"[0-9A-Za-z.-]{1,64}")
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", re.ASCII)
_SHORT, _LONG = 16, 64  # The lengths of DICOM's strings (PS3.5 6.2).
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_SEXES = {"female": "F", "male": "M", "other": "O"}


@dataclass(frozen=True)
class Study:
    tags: Dataset  # Of the patient and the study, for every object.
    images: dict[int, Dataset]  # By input: the UIDs of its first file, and its number of frames.
    is_source: bool  # False for a new study, since the images stand in another patient's record.


def item(**values: object) -> Dataset:
    made = Dataset()
    for keyword, value in values.items():
        setattr(made, keyword, value)
    return made


def derived_uid(*parts: object) -> str:
    return f"2.25.{derived_id(*parts).int}"  # A UUID as a UID (PS3.5 B.2).


def study_of(site: Site, report: Report) -> Study | None:
    """None for a case without a DICOM file. Of several studies, it is the first that holds ultrasound."""
    images, tags = {}, None
    for file, path in dicom_files(site, report):
        with suppress(UnreadableError), failing_as_damaged("DICOM file"):
            header = dicom.read_header(path, brief=True)
            images[file.input_id] = image = _image(report, file, header)
            if tags is None and file.names_the_patient:
                tags = _tags_from(header, image.StudyInstanceUID)
    if not images:
        return None
    return Study(tags or _new_tags(report), images, is_source=tags is not None)


def _text(header: Dataset, keyword: str) -> str:
    with suppress(UnreadableError), failing_as_damaged("DICOM file"):
        return one_line(str(header.get(keyword) or ""))
    return ""


def one_line(text: str) -> str:
    """A backslash would start a second value."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\\\ud800-\udfff]", " ", text).strip()


def person_name(name: str) -> str:
    """At most three spellings of five parts and 64 bytes each (PS3.5 6.2.1)."""
    spellings = ("^".join(each.split("^")[:5]) for each in name.split("=")[:3])
    return "=".join(each.encode()[:_LONG].decode(errors="ignore") for each in spellings)


def typed_name(name: str) -> str:
    """Nobody knows which part is the family name, so all of it stands in that place."""
    return person_name(re.sub("[=^]", " ", one_line(name)))


def _fitting(text: str, length: int) -> str:
    """Cut short, a number could be someone else's."""
    return text if len(text.encode()) <= length else ""


def _day(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""


def _image(report: Report, file: File, header: Dataset) -> Dataset:
    def uid(keyword: str, *otherwise: object) -> str:
        found = _text(header, keyword)
        return found if _UID.fullmatch(found) else derived_uid(report.case_id, keyword, *otherwise)

    image, frames = Dataset(), _text(header, "NumberOfFrames")
    image.StudyInstanceUID = uid("StudyInstanceUID")
    image.SeriesInstanceUID = uid("SeriesInstanceUID", file.input_id)
    image.SOPInstanceUID = uid("SOPInstanceUID", file.input_id)
    classes = _text(header, "SOPClassUID"), _text(header.file_meta, "MediaStorageSOPClassUID"), _SECONDARY_CAPTURE
    image.SOPClassUID = next(filter(_UID.fullmatch, classes))
    image.NumberOfFrames = int(frames) if frames.isdecimal() else 1
    return image


def _tags_from(header: Dataset, study_uid: str) -> Dataset:
    time, sex = _text(header, "StudyTime").replace(":", ""), _text(header, "PatientSex").upper()[:1]
    return _tags(
        StudyInstanceUID=study_uid,
        PatientName=person_name(_text(header, "PatientName")),
        PatientID=_text(header, "PatientID"),
        IssuerOfPatientID=_text(header, "IssuerOfPatientID"),
        PatientBirthDate=_day(dicom.date_in(header, "PatientBirthDate")),
        PatientSex=sex if sex in _SEXES.values() else "",
        StudyDate=_day(dicom.date_in(header, "StudyDate")),
        StudyTime=time if _TIME.fullmatch(time) else "",
        StudyID=_fitting(_text(header, "StudyID"), _SHORT),
        AccessionNumber=_fitting(_text(header, "AccessionNumber"), _SHORT),
        StudyDescription=_fitting(_text(header, "StudyDescription"), _LONG),
        ReferringPhysicianName=person_name(_text(header, "ReferringPhysicianName")),
    )


def _new_tags(report: Report) -> Dataset:
    who = report.patient
    return _tags(
        StudyInstanceUID=derived_uid(report.case_id, "study", who.identifier, who.issuer),
        PatientName=typed_name(who.name or ""),
        PatientID=_fitting(one_line(who.identifier or ""), _LONG),
        IssuerOfPatientID=_fitting(one_line(who.issuer or ""), _LONG),
        PatientBirthDate=_day(who.birth_date),
        PatientSex=_SEXES.get(who.sex or "", ""),
        StudyDate=_day(None if report.exam_date_assumed else report.exam_date),
        StudyDescription=report.title,
    )


def _tags(**values: str) -> Dataset:
    """`Series.instance` writes the required ones that are missing here, empty."""
    return item(**{keyword: value for keyword, value in values.items() if value})
