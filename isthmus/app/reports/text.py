"""A report as plain text, to paste into a patient record."""

from collections.abc import Iterator

from isthmus.app.reports.views import RESEARCH_USE, Addendum, ModelEvidence, Report, Section


def caution(section: Section) -> list[str]:
    """Goes with an outdated text wherever that is printed."""
    if not section.outdated:
        return []
    return [
        "CHECK: the findings have changed since this text was written.",
        *(f"Was: {line}" for line in section.outdated.before),
        *(f"Now: {line}" for line in section.outdated.now),
    ]


def section_lines(section: Section) -> list[str]:
    return [*filter(None, [section.text]), *caution(section)]


def addendum_lines(addendum: Addendum) -> list[str]:
    return [addendum.text, f"Signed {addendum.moment} by {addendum.signer_name}"]


def as_text(report: Report) -> str:
    return "\n\n".join("\n".join(block) for block in _blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[list[str]]:
    yield [report.title.upper(), report.standing, RESEARCH_USE, *report.warnings]
    yield [*(f"{name}: {value}" for name, value in report.particulars()), f"Case: {report.case_id}"]
    for number, addendum in enumerate(report.addenda, 1):
        yield [f"ADDENDUM {number}", *addendum_lines(addendum)]
    for section in report.sections:
        if lines := section_lines(section):
            yield [section.title.upper(), *lines]
    if report.signature:
        yield [f"Signed {report.signature.moment} by {report.signature.signer_name}"]
    for statement in report.statements:
        if statement.lines:
            yield [statement.title.upper(), *statement.lines]
    yield from map(evidence_lines, report.evidence)


def evidence_lines(model: ModelEvidence) -> list[str]:
    lines = [f"EVIDENCE: {model.title}, model {model.version} (checksum {model.checksum[:12]})", *model.lines]
    (_, *sets), *rows = model.table
    for place, name in enumerate(sets, 1):
        lines += [name, *(f"- {row[0]}: {', '.join(row[place].splitlines())}" for row in rows)]
    return lines
