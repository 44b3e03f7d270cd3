"""Read a report: the signed one as it was stored, or else a preliminary one from the case as it is now."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import read_case, require_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.views import CaseView
from isthmus.app.exams.reading import read_exam
from isthmus.app.followup.history import history_of
from isthmus.app.jobs.tables import UNFINISHED
from isthmus.app.own_reads.hiding import require_own_read
from isthmus.app.patients.register import identity_on, stated
from isthmus.app.problems import Problem
from isthmus.app.registry.prevalence import read_prevalence
from isthmus.app.registry.versions import bundle_of
from isthmus.app.reports.coding import coded
from isthmus.app.reports.drafting import INDICATION, draft_sections
from isthmus.app.reports.evidence import evidence_of
from isthmus.app.reports.images import diagram_of, key_images
from isthmus.app.reports.opinions import what_models_said, what_was_sent
from isthmus.app.reports.tables import EditedText, SignedReport, StoredAddendum
from isthmus.app.reports.views import Addendum, Content, Outdated, Report, Section, Signature, Statement
from isthmus.app.site import DEMO_NOTICE, Site
from isthmus.app.worklist.states import HOLD_REASONS
from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.source import ULTRASOUND
from isthmus.models.results import UltrasoundResult

STILL_ANALYSING = "The case is still being analysed."
_DOUBTS = {
    "mixed": "This case holds files of different patients.",
    "conflict": "It is not settled whose case this is.",
    "split": "This upload was split into other cases, which have their own reports.",
}


def get_report(site: Site, caller: Caller, case_id: str) -> Report:
    with site.database.read() as session:
        return read_report(site, session, caller, require_case(session, caller, case_id))


def get_finished_report(site: Site, caller: Caller, case_id: str) -> Report:
    """For a copy that leaves the page."""
    report = get_report(site, caller, case_id)
    if report.pending:
        raise Problem(409, f"{STILL_ANALYSING} Ask for its report when that has ended.")
    return report


def read_report(site: Site, session: Session, caller: Caller, case: Case) -> Report:
    require_own_read(session, caller, case.id)
    if signed := session.get(SignedReport, case.id):
        return signed_report(session, case, signed, for_client=not caller.may("physician"))
    results = read_case(session, caller, case)
    content = _draft(site, session, caller, case, results)
    if caller.may("physician"):
        # A client's draft lacks the earlier exams, so a physician's text could not be checked against it.
        edits = session.scalars(select(EditedText).filter_by(case_id=case.id).order_by(EditedText.key)).all()
        content.sections = _with_edits(content, edits)
    pending = results.status in UNFINISHED
    obstacles = [STILL_ANALYSING] * pending + ([HOLD_REASONS[results.hold]] if results.hold else [])
    if outdated := ", ".join(f"“{each.title}”" for each in content.sections if each.outdated):
        obstacles.append(f"The findings have changed since the text of {outdated} was written. Check it first.")
    return _report(content, case, pending=pending, obstacles=obstacles)


def signed_report(session: Session, case: Case, signed: SignedReport, *, for_client: bool = False) -> Report:
    addenda = session.scalars(select(StoredAddendum).filter_by(case_id=case.id).order_by(StoredAddendum.id))
    shown = signed.content | {"patient": signed.patient_for_clients} if for_client else signed.content
    return _report(
        Content.model_validate(shown),
        case,
        signature=Signature.model_validate(signed),
        addenda=[Addendum.model_validate(each) for each in addenda],
    )


def under_name(draft: Report, case: Case, patient: Identity) -> Report:
    return _report(Content(**dict(draft) | {"patient": patient}), case)


def _report(content: Content, case: Case, **state: object) -> Report:
    fingerprint = hashlib.sha256(content.model_dump_json().encode()).hexdigest()
    return Report(**dict(content), case_id=case.id, revision=case.revision, fingerprint=fingerprint, **state)


def _draft(site: Site, session: Session, caller: Caller, case: Case, results: CaseView) -> Content:
    exam, filed = read_exam(site, session, case, results), identity_on(session, case)
    if caller.may("physician"):
        patient = filed.model_copy(update={"age_years": case.age_years})
        history = history_of(site, session, caller, case)
    else:
        patient, history = stated(case), None
    said, prevalence = what_models_said(results, exam), read_prevalence(session)
    bundles = [bundle_of(site, version) for version in said.marks]
    marks = _simulation_marks(results, [each.manifest.version for each in bundles if each.manifest.simulated])
    marks = [DEMO_NOTICE] * site.is_demo + marks
    return Content(
        title="Thyroid ultrasound report"
        if {each.kind for each in results.results} == {ULTRASOUND}
        else "Thyroid report",
        patient=patient,
        exam_date=case.exam_date,
        exam_date_assumed=case.exam_date_assumed,
        warnings=[*marks, *([_DOUBTS[results.hold]] if results.hold else [])],
        simulated=bool(marks),
        sections=draft_sections(results, exam, history),
        statements=[Statement(title="The models' opinions", lines=said.lines), what_was_sent(results)],
        images=key_images(results, exam),
        diagram=diagram_of(exam),
        evidence=[
            evidence_of(each, said.marks[each.manifest.version], prevalence.get(each.manifest.task)) for each in bundles
        ],
        coded=coded(case, filed, results, exam, history),
    )


def _simulation_marks(case: CaseView, models: Sequence[str]) -> list[str]:
    drawn = case.simulated or any(isinstance(each, UltrasoundResult) and each.simulated_input for each in case.results)
    return ["Simulated input: it shows no patient."] * drawn + [
        f"Simulated model: {each} was trained on simulated data, so its numbers say nothing about a patient."
        for each in models
    ]


def findings_for(key: str, content: Content) -> list[str]:
    """What a section's text is held to. Free text can speak of any finding, so that is all of them."""
    lines = [f"{name}: {value}" for name, value in content.particulars()]
    if key == INDICATION:
        return lines
    lines += [f"{each.title} · {line}" for each in content.sections for line in each.draft.splitlines()]
    return lines + [f"{each.title} · {line}" for each in content.statements for line in each.lines]


def _with_edits(content: Content, edits: Sequence[EditedText]) -> list[Section]:
    sections = {each.key: each for each in content.sections}
    for edit in edits:
        then, now = dict.fromkeys(edit.findings), dict.fromkeys(findings_for(edit.key, content))
        changes = Outdated(
            before=[each for each in then if each not in now], now=[each for each in now if each not in then]
        )
        # The text of a section that has gone, such as a removed nodule's, stays until someone drops it.
        section = sections.get(edit.key) or Section.drafted(edit.key, edit.title, [])
        sections[edit.key] = section.model_copy(
            update={"text": edit.text, "edited_by": edit.edited_by, "outdated": None if then == now else changes}
        )
    return sorted(sections.values(), key=lambda each: each.key == "impression")
