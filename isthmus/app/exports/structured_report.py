"""A report as a Comprehensive SR on template TID 1500 (PS3.16)."""

from collections.abc import Iterator

import numpy as np
from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from highdicom.sr.utils import collect_evidence
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import ComprehensiveSRStorage

from isthmus.app.exports.series import SOFTWARE_VERSION, Series
from isthmus.app.exports.study import Study, derived_uid, item, typed_name
from isthmus.app.reports.coded import Code, Finding, Outline, Quantity, Risk, derived_id, own_code
from isthmus.app.reports.text import addendum_lines, evidence_lines, section_lines
from isthmus.app.reports.views import RESEARCH_USE, Report
from isthmus.models.inputs.dicom import MANUFACTURER

Group = sr.MeasurementsAndQualitativeEvaluations | sr.PlanarROIMeasurementsAndQualitativeEvaluations

_UNITS = {"mm": "millimeter", "mL": "milliliter", "mm2/s": "mm2/s", "%": "percent", "1": "no units"}
_QUALITATIVE_EVALUATIONS = sr.CodedConcept("C0034375", "UMLS", "Qualitative Evaluations")
_SECTIONS = {"indication": codes.DCM.IndicationsForProcedure, "impression": codes.DCM.Impression}


def structured_report(report: Report, study: Study) -> Dataset:
    groups = [group for finding in report.coded.findings for group in _groups(finding, study)]
    content = sr.MeasurementReport(
        observation_context=_observers(report),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=groups or list(_groups(_nothing_found(report), study)),
    )
    words = sr.ContainerContentItem(_QUALITATIVE_EVALUATIONS, is_content_continuous=False, relationship_type="CONTAINS")
    words.ContentSequence = sr.ContentSequence(list(_words(report)))
    content[0].ContentSequence.append(words)

    made = Series(report, study, "report").document(
        ComprehensiveSRStorage,
        "SR",
        CompletionFlag="COMPLETE" if report.signature else "PARTIAL",
        PreliminaryFlag="FINAL" if report.signature else "PRELIMINARY",
        CodingSchemeIdentificationSequence=[CodingSchemeIdentificationItem("99ISTHMUS", name="Isthmus")],
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
    )
    made.update(content[0])
    referenced, others = collect_evidence(list(study.images.values()), content[0], made.StudyInstanceUID)
    if referenced:
        made.CurrentRequestedProcedureEvidenceSequence = referenced
    if others:
        made.PertinentOtherEvidenceSequence = others
    if report.signature:
        made.VerifyingObserverSequence = _signers(report)
    return made


def concept(code: Code) -> sr.CodedConcept:
    return sr.CodedConcept(code.value, code.scheme, code.meaning[:64])


def _observers(report: Report) -> sr.ObservationContext:
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid("device", SOFTWARE_VERSION), name=MANUFACTURER)
    person = sr.PersonObserverIdentifyingAttributes(_signer(report.signature.signer_name)) if report.signature else None
    return sr.ObservationContext(
        observer_person_context=sr.ObserverContext(codes.DCM.Person, person) if person else None,
        observer_device_context=sr.ObserverContext(codes.DCM.Device, device),
    )


def _signer(name: str) -> str:
    return f"{typed_name(name).encode()[:63].decode(errors='ignore')}^"  # The caret says that one part is meant.


def _signers(report: Report) -> list[Dataset]:
    return [
        item(
            VerifyingObserverName=_signer(each.signer_name),
            VerifyingObserverIdentificationCodeSequence=[],
            VerifyingOrganization="Not stated",
            VerificationDateTime=f"{each.signed_at:%Y%m%d%H%M%S%z}",
        )
        for each in report.signatures
    ]


def _nothing_found(report: Report) -> Finding:
    """The template needs one group."""
    kind = own_code("no_findings", "Nothing is recorded, which does not mean normal")
    return Finding(key="exam", title="Exam", track=derived_id(report.case_id, "exam"), kind=kind)


def _groups(finding: Finding, study: Study) -> Iterator[Group]:
    """TID 1410 for each outline on a DICOM image, or else one TID 1501. The first speaks of the whole finding."""
    outlines = [each for each in finding.outlines if each.input_id in study.images]
    quantities = [*finding.quantities, *(outlines[0].quantities if outlines else finding.key_extent)]
    group = _group(
        finding,
        _region(outlines[0], study) if outlines else None,
        measurements=[*_numbers(quantities), *(each for risk in finding.risks for each in _probabilities(risk))],
        qualitative_evaluations=[
            *(sr.QualitativeEvaluation(concept(each.name), concept(each.value)) for each in finding.evaluations),
            *(_zone(risk) for risk in finding.risks if risk.zone),
        ],
    )
    for line in (*(f"{risk.task.meaning}. {risk.in_words()}" for risk in finding.risks), *finding.remarks):
        group[0].ContentSequence.append(_text(codes.DCM.Comment, line))
    yield group
    yield from (_group(finding, _region(each, study), measurements=_numbers(each.quantities)) for each in outlines[1:])


def _group(finding: Finding, region: sr.ImageRegion | None, **contents: list) -> Group:
    level = concept(finding.level) if finding.level else None
    common: dict = {
        "tracking_identifier": sr.TrackingIdentifier(f"2.25.{finding.track.int}", finding.title),
        "finding_type": concept(finding.kind),
        "finding_sites": [sr.FindingSite(concept(finding.site), topographical_modifier=level)],
        **contents,
    }
    if region:
        return sr.PlanarROIMeasurementsAndQualitativeEvaluations(referenced_region=region, **common)
    return sr.MeasurementsAndQualitativeEvaluations(**common)


def _region(outline: Outline, study: Study) -> sr.ImageRegion:
    """DICOM counts frames from 1, and puts a pixel's centre half a unit from its corner (PS3.3 C.18.6.1)."""
    image = study.images[outline.input_id]
    frames = [outline.frame + 1] if image.NumberOfFrames > 1 else None
    corners = np.array([*outline.points, outline.points[0]]) + 0.5
    # ImageRegion's own constructor loads the standard's tables, and fails on a retired or private class.
    region = sr.ScoordContentItem(codes.DCM.ImageRegion, "POLYLINE", corners, relationship_type="CONTAINS")
    source = sr.SourceImageForRegion(image.SOPClassUID, image.SOPInstanceUID, frames)
    region.ContentSequence = sr.ContentSequence([source])
    return sr.ImageRegion.from_dataset(region, copy=False)


def _number(name: Code, value: float, unit: str, model: str | None = None) -> sr.Measurement:
    algorithm = sr.AlgorithmIdentification(MANUFACTURER, model) if model else None
    return sr.Measurement(concept(name), value, sr.CodedConcept(unit, "UCUM", _UNITS[unit]), algorithm_id=algorithm)


def _numbers(quantities: list[Quantity]) -> list[sr.Measurement]:
    return [_number(each.name, each.value, each.unit) for each in quantities]


def _probabilities(risk: Risk) -> Iterator[sr.Measurement]:
    for outcome, percentage in risk.percentages().items():
        name = own_code(f"{risk.task.value}:{outcome}", f"Probability of {outcome}")
        # A program that knows only the standard's code must never take a simulated number for a patient's.
        if outcome == "malignant" and not risk.simulated:
            name = Code(scheme="DCM", value="111047", meaning="Probability of cancer")
        yield _number(name, percentage, "%", risk.model)
    if prevalence := risk.prevalence or risk.cohort_prevalence:
        yield _number(own_code("prevalence", "Prevalence assumed"), round(100 * prevalence, 4), "%", risk.model)


def _zone(risk: Risk) -> sr.QualitativeEvaluation:
    name = own_code("zone", f"Zone: {risk.task.meaning}")
    return sr.QualitativeEvaluation(concept(name), concept(own_code(str(risk.zone), f"{risk.zone} zone")))


def _text(name: sr.CodedConcept, *lines: str) -> sr.TextContentItem:
    # A file's name can hold control characters, which DICOM's text cannot.
    text = "\r\n".join(line.translate(dict.fromkeys(range(32), " ")) for each in lines for line in each.split("\n"))
    return sr.TextContentItem(name, text, relationship_type="CONTAINS")


def _words(report: Report) -> Iterator[sr.TextContentItem]:
    """Addenda come first, since they may correct what follows."""
    yield _text(codes.DCM.Comment, f"{report.standing}.", RESEARCH_USE, *report.warnings)
    yield from (_text(codes.DCM.Addendum, *addendum_lines(each)) for each in report.addenda)
    for section in report.sections:
        if lines := section_lines(section):
            title = [] if section.key in _SECTIONS else [f"{section.title}:"]
            yield _text(_SECTIONS.get(section.key, codes.DCM.Finding), *title, *lines)
    yield from (_text(codes.DCM.Comment, f"{each.title}:", *each.lines) for each in report.statements if each.lines)
    yield from (_text(codes.DCM.Comment, *evidence_lines(each)) for each in report.evidence)
