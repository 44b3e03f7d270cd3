"""Edit, sign and add to a report. Each runs inside `exams.editing.editing`."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import delete

from isthmus.app.deliveries.outbox import queue_signed
from isthmus.app.exams.editing import Edit
from isthmus.app.own_reads.hiding import require_own_read
from isthmus.app.patients.register import stated
from isthmus.app.problems import Problem
from isthmus.app.reports.reading import findings_for, read_report, signed_report
from isthmus.app.reports.tables import EditedText, SignedReport, StoredAddendum
from isthmus.app.reports.views import Content, Report
from isthmus.app.site import Site
from isthmus.app.worklist.states import mark_signed

MAX_TEXT_LENGTH = 10_000


def tidy(text: str) -> str:
    """One kind of line end, and no other control character."""
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line).rstrip() for line in text.splitlines()).strip()


Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(tidy)]


class Seen(BaseModel):
    model_config = ConfigDict(extra="forbid")

    seen: str = Field(description="The report's `fingerprint` as you last read it; any other gets 409")


class Texts(Seen):
    texts: dict[str, Text | None] = Field(description="By section key. Null goes back to the draft")


class NewAddendum(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text


def _as_seen(edit: Edit, site: Site, seen: Seen) -> Report:
    """The revision alone would miss a new result, prevalence or patient record, or a change in an earlier exam."""
    report = read_report(site, edit.session, edit.caller, edit.case)
    if report.fingerprint != seen.seen:
        raise Problem(409, "The report has changed since you read it. Read it again as it is now.")
    return report


def set_texts(edit: Edit, site: Site, new: Texts) -> None:
    """Saving a text, even an unchanged one, says that it holds for the findings as they are now."""
    report = _as_seen(edit, site, new)
    sections = {each.key: each for each in report.sections}
    for key, text in new.texts.items():
        if key not in sections:
            raise Problem(422, f"The report has no such section. It has: {', '.join(sections)}.")
        edit.session.execute(delete(EditedText).filter_by(case_id=edit.case.id, key=key))
        if text not in (None, tidy(sections[key].draft)):
            findings = findings_for(key, report)
            row = {"key": key, "title": sections[key].title, "text": text, "findings": findings}
            edit.session.add(EditedText(case_id=edit.case.id, edited_by=edit.caller.name, **row))


def sign(edit: Edit, site: Site, seen: Seen) -> None:
    report = _as_seen(edit, site, seen)
    if report.obstacles:
        raise Problem(409, f"The report cannot be signed yet. {' '.join(report.obstacles)}")
    mark_signed(site, edit.session, edit.caller, edit.case)
    content = report.model_dump(mode="json", include=set(Content.model_fields))
    sent = stated(edit.case).model_dump(mode="json")
    edit.session.add(
        signed := SignedReport(
            case_id=edit.case.id,
            content=content,
            # A client learns nothing from the register, and is not told a name that the signer did not sign for.
            patient_for_clients={key: value for key, value in content["patient"].items() if value == sent[key]},
            signer_id=edit.caller.id,
            signer_name=edit.caller.name,
        )
    )
    _send(edit, signed)


def add_addendum(edit: Edit, new: NewAddendum) -> None:
    require_own_read(edit.session, edit.caller, edit.case.id)
    if not (signed := edit.session.get(SignedReport, edit.case.id)):
        raise Problem(409, "The report is not signed, so change its text instead.")
    if not new.text:
        raise Problem(422, "An addendum needs some text.")
    signer = {"signer_id": edit.caller.id, "signer_name": edit.caller.name}
    edit.session.add(StoredAddendum(case_id=edit.case.id, text=new.text, **signer))
    _send(edit, signed)


def _send(edit: Edit, signed: SignedReport) -> None:
    edit.session.flush()
    queue_signed(edit.session, signed_report(edit.session, edit.case, signed))
