"""The sections that a physician may edit, in words that follow from the exam."""

from collections.abc import Iterator

from isthmus.app.cases.views import CaseView
from isthmus.app.exams.neck import LymphNode, Neck
from isthmus.app.exams.views import ExamView
from isthmus.app.followup.views import History, NoduleHistory, day_in_words
from isthmus.app.nodules.views import NoduleView
from isthmus.app.reports.views import Section
from isthmus.app.wording import counted, millilitres
from isthmus.models.guidelines import wording
from isthmus.models.guidelines.acr import AcrAssessment
from isthmus.models.guidelines.assessment import Assessment
from isthmus.models.guidelines.descriptors import GROUPS, Descriptors
from isthmus.models.guidelines.plan import Plan
from isthmus.models.guidelines.sizes import Diameters, rounded_mm
from isthmus.models.inputs.labs.catalogue import FINDINGS, TESTS
from isthmus.models.inputs.source import ULTRASOUND
from isthmus.models.modalities.labs import LabsResult
from isthmus.models.results import Result

INDICATION = "indication"
_NO_ADJECTIVES = ("undetermined", "extrathyroidal")
_MEASURED = {"labs": "Lab values and clinical findings", "mri": "MRI", "slide": "Histology slide"}


def draft_sections(case: CaseView, exam: ExamView, history: History | None) -> list[Section]:
    """Without `history`, nothing is said of earlier exams or of the date of the next."""
    scanned = bool(exam.nodules or exam.neck.finding) or any(each.kind == ULTRASOUND for each in case.results)
    parts: list[tuple[str, str, list[str]]] = [(INDICATION, "Indication", [])]
    if scanned:
        parts.append(("gland", "Thyroid gland", []))
    for nodule in exam.nodules:
        lines = [*_nodule(nodule, exam.plan), *(_earlier(history.nodule(nodule.number), history) if history else ())]
        parts.append((f"nodule-{nodule.number}", f"Nodule {nodule.number}", lines))
    if history and history.unmatched:
        parts.append(("unmatched", "Earlier nodules", list(_unmatched(history))))
    if scanned:
        parts.append(("neck", "Lymph nodes", _neck(exam.neck)))
    for kind, title in _MEASURED.items():
        if lines := list(_measured(case, kind)):
            parts.append((kind, title, lines))
    parts.append(("impression", "Impression", list(_impression(case, exam, history, scanned=scanned))))
    return [Section.drafted(*each) for each in parts]


def _nodule(nodule: NoduleView, plan: Plan) -> Iterator[str]:
    yield f"Place: {nodule.place or 'not entered'}."
    yield f"Size: {size_of(nodule)}."
    yield f"Descriptors: {_descriptors(nodule.descriptors, nodule.measured)}."
    yield from (_assessment(each) for each in nodule.guidelines.each() if each.category)
    if nodule.guidelines.acr.advice == "fna" and nodule.number not in plan.fna:
        yield "Note: ACR biopsies at most two nodules, and two others come before this one."
    if nodule.number in plan.fna and plan.scintigraphy_first:
        yield "Note: TSH is low, so scintigraphy comes before FNA."
    if any(each.category for each in nodule.guidelines.each()):
        yield from (f"Note: {note} ({', '.join(names)})" for note, names in nodule.guidelines.notes().items())
    for outcome in nodule.outcomes:
        if not outcome.withdrawn_at:
            yield f"Outcome: {outcome.title}{f', {day_in_words(outcome.taken_on)}' if outcome.taken_on else ''}."


def size_of(nodule: NoduleView) -> str:
    if nodule.size.largest_mm:
        return _size(nodule.size) + "; the largest diameter is not confirmed" * (not nodule.confirmed_mm)
    if (view := nodule.key_view) and view.picture and view.picture.size_mm:
        across, down = map(rounded_mm, view.picture.size_mm)
        return f"not entered; its box in file {view.file}, in no stated plane, is {across} × {down} mm"
    return _size(nodule.size)


def _size(size: Diameters) -> str:
    if size.volume_ml:
        return "{} × {} × {} mm (length × width × depth), {}".format(*size.all_mm, millilitres(size.volume_ml))
    known = [f"{name} {mm} mm" for name, mm in zip(("length", "width", "depth"), size.all_mm, strict=True) if mm]
    return ", ".join(known) or "not measured"


def _descriptors(nodule: Descriptors, measured: list[str]) -> str:
    said = []
    for group in GROUPS[:-1]:
        if value := getattr(nodule, group):
            words = wording.descriptor(value, group)
            if value == "undetermined":
                words = f"{group} {words}"
            if group in measured:
                words += " (by measurement)"  # A shape that nobody picked can add three points.
            said.append(f"{words} margin" if group == "margin" and value not in _NO_ADJECTIVES else words)
    if nodule.foci is not None:
        foci = ", ".join(map(wording.descriptor, nodule.foci))
        said.append(f"echogenic foci ({foci})" if foci else "no echogenic foci")
    said += map(wording.descriptor, nodule.features)
    if said and (missing := nodule.missing()):
        return f"{', '.join(said)}; {', '.join(map(wording.descriptor, missing))} not entered"
    return ", ".join(said) or "not entered"


def _assessment(found: Assessment) -> str:
    facts = [counted(found.points or 0, "point")] if isinstance(found, AcrAssessment) else []
    facts += [f"risk {found.risk}"] * bool(found.risk)
    category = wording.descriptor(str(found.category))
    named = found.title if category in str(found.title) else f"{category}, {found.title}"
    line = f"{found.system}: {named} ({'; '.join(facts)})." if facts else f"{found.system}: {named}."
    return f"{line} {wording.advice(found.advice)}." if found.advice else line


def _earlier(nodule: NoduleHistory, history: History) -> Iterator[str]:
    *earlier, _ = nodule.appearances
    for each in earlier:
        facts = [_size(each.size), *[f"TR{each.level}"] * bool(each.level), *each.outcomes]
        yield f"{'Uploaded' if each.exam_date_assumed else 'On'} {day_in_words(each.exam_date)}: {'; '.join(facts)}."
    yield from map(str, nodule.changes)
    if history.earlier_exams and not earlier:
        yield "Change: not judged, since it is linked to no nodule of an earlier exam."


def _unmatched(history: History) -> Iterator[str]:
    for each in history.unmatched:
        facts = ", ".join(filter(None, [each.place, f"{each.size.largest_mm} mm" * bool(each.size.largest_mm)]))
        named = f"Nodule {each.number} of {day_in_words(each.exam_date)}{f' ({facts})' if facts else ''}"
        yield f"{named} is linked to no nodule of this exam."


def _neck(neck: Neck) -> list[str]:
    if neck.nodes:
        return [f"Suspicious node: {_node(each)}." for each in neck.nodes]
    found = {"normal": "No suspicious lymph node.", "suspicious": "Suspicious.", "not_examined": "Not examined."}
    return [found.get(neck.finding or "", "Not entered.")]


def _node(node: LymphNode) -> str:
    facts = [
        node.side,
        node.level and f"level {node.level}",
        node.short_axis_mm and f"short axis {node.short_axis_mm} mm",
    ]
    return ", ".join([*map(str, filter(None, facts)), *map(wording.descriptor, node.features)]) or "not described"


def _measured(case: CaseView, kind: str) -> Iterator[str]:
    for file, each in enumerate(case.inputs, 1):
        if each.result and each.result.kind == kind and each.result.status == "ok":
            first, *rest = _in_words(each.result) or ["nothing was entered"]
            yield from [first, *rest] if kind == "labs" else [f"File {file}: {first}", *rest]


def _in_words(result: Result) -> list[str]:
    if not (isinstance(result, LabsResult) and (labs := result.labs)):
        return result.in_words()
    lines = []
    for key, judged in result.assessments.items():
        level = {"normal": "in range", None: "undecided"}.get(judged.level, judged.level)
        typical = ", typical for adults" * (judged.reference_source == "typical")
        lines.append(f"{TESTS[key].title}: {labs.tests[key]}, {level} (range {judged.reference}{typical}).")
    if findings := [f"{each.title} {text}" for each in FINDINGS if (text := labs.in_words(each.key))]:
        lines.append(f"Entered with them: {'; '.join(findings)}.")
    return [*lines, *(f"{flag.title}. {flag.text}" for flag in result.flags)]


def _impression(case: CaseView, exam: ExamView, history: History | None, *, scanned: bool) -> Iterator[str]:
    if all(each.status != "ok" for each in case.results):
        yield "No file of this case could be judged."
    if scanned and not exam.nodules:
        yield "No nodule is recorded."
    yield from (_summary(each, history) for each in exam.nodules)
    if exam.plan.sentences and not exam.child:
        yield f"Advice by {exam.plan.system}:"
    yield from exam.plan.sentences
    for nodule in history.nodules if history else ():
        if nodule.next_scan:
            yield f"Nodule {nodule.number}: {_continued(nodule.sentences[-1])}"
    if exam.ungrouped:
        high = sum(bool(each.opinion and each.opinion.zone == "high") for each in exam.ungrouped)
        found = counted(len(exam.ungrouped), "finding") + " of the model" + f", {high} in its high zone" * bool(high)
        yield f"Assigned to no nodule, and so without advice: {found}."
    for result in case.results:
        if isinstance(result, LabsResult):
            yield from (f"{flag.title} (see the lab values)." for flag in result.flags if flag.urgent)


def _summary(nodule: NoduleView, history: History | None) -> str:
    facts = [nodule.place or "place not entered", nodule.confirmed_mm and f"{nodule.confirmed_mm} mm"]
    sentences = [
        f"Nodule {nodule.number}: {', '.join(map(str, filter(None, [*facts, nodule.guidelines.acr.category])))}."
    ]
    if history and history.earlier_exams:
        sentences += [str(each) for each in history.nodule(nodule.number).changes] or ["Linked to no earlier nodule."]
    return " ".join(sentences)


def _continued(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
