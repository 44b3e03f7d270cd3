"""A report as a FHIR R4 bundle."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from isthmus.app.database import now
from isthmus.app.exports.kinds import report_code
from isthmus.app.exports.study import Study
from isthmus.app.reports.coded import Code, Finding, LabResult, Risk, derived_id, own_code
from isthmus.app.reports.text import addendum_lines, evidence_lines, section_lines
from isthmus.app.reports.views import RESEARCH_USE, Report
from isthmus.models.inputs.dicom import MANUFACTURER

Json = dict[str, Any]

_SYSTEMS = {"SCT": "http://snomed.info/sct", "LN": "http://loinc.org", "99ISTHMUS": "urn:isthmus:codes"}
_HL7 = "http://terminology.hl7.org/CodeSystem/"
_TEST_DATA = {"system": f"{_HL7}v3-ActReason", "code": "HTEST", "display": "test health data"}
_INTERPRETATIONS = {"low": "L", "normal": "N", "high": "H"}


def as_fhir(report: Report, study: Study | None, pdf: bytes) -> Json:
    return _without_blanks(_Bundle(report, study if study and study.is_source else None).json(pdf))


def _without_blanks(value: Any) -> Any:
    """FHIR's JSON holds no null, and no empty string, list or object."""
    blanks: tuple = (None, "", [], {})
    if isinstance(value, dict):
        return {key: kept for key, each in value.items() if (kept := _without_blanks(each)) not in blanks}
    if isinstance(value, list):
        return [kept for each in value if (kept := _without_blanks(each)) not in blanks]
    return value


def _concept(code: Code) -> Json:
    """Our words are the text: a coding's `display` would have to be the code system's own."""
    return {"coding": [{"system": _SYSTEMS[code.scheme], "code": code.value}], "text": code.meaning}


def _hl7(system: str, code: str) -> list[Json]:
    return [{"coding": [{"system": _HL7 + system, "code": code}]}]


def _quantity(value: float | None, unit: str) -> Json | None:
    ucum = unit.replace("IU", "[IU]")
    return (
        None if value is None else {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": ucum}
    )


@dataclass(frozen=True)
class _Bundle:
    report: Report
    study: Study | None

    def json(self, pdf: bytes) -> Json:
        coded, signatures = self.report.coded, self.report.signatures
        issued = (signatures[-1].signed_at if signatures else now()).isoformat(timespec="seconds")
        observations = [*map(self.observation, coded.findings), *map(self.lab_observation, coded.labs)]
        resources = [
            self.diagnostic_report(observations, issued, pdf),
            self.patient(),
            *self.imaging_study(),
            *observations,
            *(self.risk_assessment(finding, risk) for finding in coded.findings for risk in finding.risks),
            *self.devices(),
        ]
        return {
            "resourceType": "Bundle",
            "meta": self.meta,
            "type": "collection",
            "timestamp": issued,
            "entry": [{"fullUrl": f"urn:uuid:{each['id']}", "resource": each} for each in resources],
        }

    @property
    def meta(self) -> Json:
        return {"security": [_TEST_DATA] * self.report.simulated}

    def resource(self, kind: str, *names: object, **fields: object) -> Json:
        """Its id is the same in every edition, so that a later one replaces it."""
        return {
            "resourceType": kind,
            "id": str(derived_id(self.report.case_id, kind, *names)),
            "meta": self.meta,
            **fields,
        }

    def reference(self, kind: str, *names: object) -> Json:
        return {"reference": f"urn:uuid:{self.resource(kind, *names)['id']}"}

    def statement(self, kind: str, *names: object, **fields: object) -> Json:
        """A resource that says something of the patient."""
        status = ("preliminary", "final", "amended")[min(len(self.report.signatures), 2)]
        return self.resource(kind, *names, status=status, subject=self.reference("Patient"), **fields)

    @property
    def day(self) -> str | None:
        return None if self.report.exam_date_assumed else self.report.exam_date.isoformat()

    def notes(self, *lines: str) -> list[Json]:
        """Each resource may be shown apart from the report."""
        amended = ["The report has an addendum, which may correct this."] * bool(self.report.addenda)
        return [{"text": each} for each in (*self.report.warnings, *amended, *lines)]

    def words_of(self, key: str) -> str:
        return "\n".join(line for each in self.report.sections if each.key == key for line in section_lines(each))

    def diagnostic_report(self, observations: list[Json], issued: str, pdf: bytes) -> Json:
        report = self.report
        addenda = ("Addendum: " + "\n".join(addendum_lines(each)) for each in report.addenda)
        conclusion = [*report.warnings, *addenda, self.words_of("impression"), f"{report.standing}. {RESEARCH_USE}"]
        return self.statement(
            "DiagnosticReport",
            identifier=[{"system": "urn:isthmus:case", "value": report.case_id}],
            code=_concept(report_code(report)),
            effectiveDateTime=self.day,
            issued=issued,
            resultsInterpreter=[{"display": name} for name in dict.fromkeys(s.signer_name for s in report.signatures)],
            result=[{"reference": f"urn:uuid:{each['id']}"} for each in observations],
            imagingStudy=[self.study and self.reference("ImagingStudy")],
            conclusion="\n\n".join(filter(None, conclusion)),
            presentedForm=[
                {"contentType": "application/pdf", "title": report.title, "data": base64.b64encode(pdf).decode()}
            ],
        )

    def patient(self) -> Json:
        who = self.report.patient
        return self.resource(
            "Patient",
            identifier=[who.identifier and {"value": who.identifier, "assigner": {"display": who.issuer}}],
            name=[{"text": who.name}],
            gender=who.sex,
            birthDate=who.birth_date and who.birth_date.isoformat(),
        )

    def imaging_study(self) -> Iterator[Json]:
        if self.study:
            accession = self.study.tags.get("AccessionNumber")
            yield self.resource(
                "ImagingStudy",
                identifier=[
                    {"system": "urn:dicom:uid", "value": f"urn:oid:{self.study.tags.StudyInstanceUID}"},
                    accession and {"type": _hl7("v2-0203", "ACSN")[0], "value": accession},
                ],
                status="available",
                subject=self.reference("Patient"),
                started=self.day,
            )

    def observation(self, finding: Finding) -> Json:
        images = self.study.images if self.study else {}
        studies = {images[each.input_id].StudyInstanceUID for each in finding.outlines if each.input_id in images}
        in_study = self.study and self.study.tags.StudyInstanceUID in studies
        level = finding.level and {
            "code": _concept(own_code("level", "Level in the lobe")),
            "valueCodeableConcept": _concept(finding.level),
        }
        return self.statement(
            "Observation",
            finding.key,
            category=_hl7("observation-category", finding.category),
            code=_concept(finding.kind),
            valueString=finding.title,
            effectiveDateTime=self.day,
            bodySite=_concept(finding.site),
            note=self.notes(self.words_of(finding.key)),
            derivedFrom=[self.reference("ImagingStudy")] if in_study else [],
            focus=[{"identifier": {"system": "urn:ietf:rfc:3986", "value": finding.track.urn}}],
            component=[
                level,
                *(
                    {"code": _concept(q.name), "valueQuantity": _quantity(q.value, q.unit)}
                    for q in (*finding.quantities, *finding.key_extent)
                ),
                *({"code": _concept(e.name), "valueCodeableConcept": _concept(e.value)} for e in finding.evaluations),
            ],
        )

    def lab_observation(self, lab: LabResult) -> Json:
        result, quantity = lab.result, _quantity(lab.result.value, lab.result.unit)
        return self.statement(
            "Observation",
            lab.test.value,
            category=_hl7("observation-category", "laboratory"),
            code=_concept(lab.test),
            valueQuantity=quantity and quantity | {"comparator": result.comparator},
            valueString=None if quantity else result.text,
            interpretation=lab.level and _hl7("v3-ObservationInterpretation", _INTERPRETATIONS[lab.level]),
            referenceRange=[
                {
                    "low": _quantity(lab.reference.low, result.unit),
                    "high": _quantity(lab.reference.high, result.unit),
                    "text": "Typical for adults; not the laboratory's own" * lab.reference_is_typical,
                }
            ],
            note=self.notes(),
        )

    def risk_assessment(self, finding: Finding, risk: Risk) -> Json:
        return self.statement(
            "RiskAssessment",
            finding.key,
            risk.task.value,
            code=_concept(risk.task),
            occurrenceDateTime=self.day,
            performer=self.reference("Device", risk.model),
            basis=[self.reference("Observation", finding.key) | {"display": finding.title}],
            prediction=[
                {
                    "outcome": _concept(own_code(outcome, outcome)),
                    "probabilityDecimal": percentage,  # From 0 to 100, by FHIR's rule ras-2.
                    "qualitativeRisk": risk.zone and _concept(own_code(risk.zone, f"{risk.zone} zone")),
                    "rationale": risk.in_words(),
                }
                for outcome, percentage in risk.percentages().items()
            ],
            note=self.notes(*finding.remarks, RESEARCH_USE),
        )

    def devices(self) -> Iterator[Json]:
        for model in self.report.evidence:
            yield self.resource(
                "Device",
                model.version,
                identifier=[{"system": "urn:isthmus:model-checksum", "value": model.checksum}],
                manufacturer=MANUFACTURER,
                deviceName=[{"name": model.title, "type": "model-name"}],
                version=[{"value": model.version}],
                note=[{"text": "\n".join(evidence_lines(model))}],
            )
