"""What was sent, and what the models said of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from isthmus.app.cases.views import CaseView
from isthmus.app.exams.views import ExamView
from isthmus.app.nodules.views import ViewOfNodule
from isthmus.app.reports.views import Statement
from isthmus.app.wording import counted, exact_percent, label, percent, task_title
from isthmus.models.evidence.zones import Zone
from isthmus.models.modalities.labs import LabsResult
from isthmus.models.modalities.slide_result import SlideResult
from isthmus.models.results import Opinion, Result, UltrasoundResult
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.tasks.nodule.views import RULE, NoduleOpinion


@dataclass(frozen=True)
class Mark:
    """Where an opinion lies on its model's evidence."""

    name: str
    p_cohort: float
    zone: Zone | None


@dataclass
class Said:
    lines: list[str] = field(default_factory=list)
    # Has every model that judged or refused something, with or without a mark.
    marks: dict[str, list[Mark]] = field(default_factory=lambda: defaultdict(list))


def name_of(view: ViewOfNodule) -> str:
    letter = view.picture and view.picture.letter
    return f"File {view.file}, finding {letter}" if letter else f"File {view.file}"


def what_was_sent(case: CaseView) -> Statement:
    # A name ends its line: one in a script that runs from the right could turn what follows it round.
    lines = [f"File {place}: {each.file}" for place, each in enumerate(case.inputs, 1)]
    return Statement(title="Files", lines=lines, aside=True)


def what_models_said(case: CaseView, exam: ExamView) -> Said:
    said = Said()
    for nodule in exam.nodules:
        notes = [(nodule.opinion_note or "").removeprefix(RULE).strip(), nodule.disagreement]
        _add_nodule(said, f"Nodule {nodule.number}", nodule.opinion, *filter(None, notes))
    for view in exam.ungrouped:
        _add_nodule(said, name_of(view), view.opinion, "It is assigned to no nodule.")
    opinions = [each.opinion for each in exam.nodules] + [each.opinion for each in exam.ungrouped]
    if any(each and each.views > 1 for each in opinions):
        said.lines.append(f"Several frames: {RULE}")
    lacking = defaultdict(list)
    for file, each in enumerate(case.inputs, 1):
        if not each.result:
            said.lines.append(f"File {file}: still being analysed.")
            continue
        said.lines += [f"File {file}: {line}" for line in _remarks(each.result)]
        for opinion in each.result.opinions:
            _add_opinion(said, f"File {file}", opinion, each.result)
        for unanswered in each.result.unanswered:
            lacking[f"{task_title(unanswered.task)}: no opinion. {unanswered.reason}"].append(file)
        for model in filter(None, _models(each.result)):
            said.marks.setdefault(model, [])
    for line, files in lacking.items():
        which = f" (File{'s' * (len(files) > 1)} {', '.join(map(str, files))})"
        said.lines.append(line if len(files) == len(case.inputs) else line + which)
    said.lines += [f"The opinions disagree: {each}" for each in case.disagreements]
    return said


def _models(result: Result) -> list[str | None]:
    return [result.model if isinstance(result, UltrasoundResult) else None, *(each.model for each in result.unanswered)]


def _remarks(result: Result) -> Iterator[str]:
    if result.status != "ok":
        yield f"{result.status}, so there is no opinion. {result.reason}"
    elif isinstance(result, UltrasoundResult):
        if not result.nodules:
            yield "no nodule was found. That rules out neither a nodule nor a cancer."
        if result.caveat:
            yield result.caveat


def _named(model: str, simulated: bool) -> str:
    return f"Model {model}{', SIMULATED' * simulated}."


def _votes(votes: dict[str, float]) -> list[str]:
    return [f"Votes: {', '.join(f'{label(name).lower()} {percent(p)}' for name, p in votes.items())}."] * (
        len(votes) > 1
    )


def _add_nodule(said: Said, name: str, opinion: NoduleOpinion | None, *notes: str) -> None:
    sentences = []
    if opinion:
        said.marks[opinion.model].append(Mark(name, opinion.p_cohort, opinion.zone))
        sentences = [
            f"{opinion.zone} zone. The probability of malignancy is {percent(opinion.p_malignant)} at this site's "
            f"prevalence of {exact_percent(opinion.prevalence)} ({percent(opinion.p_cohort)} at the training cohort's "
            f"{percent(opinion.cohort_prevalence)}).",
        ]
        if opinion.views > 1:
            low, high = map(percent, opinion.p_range)
            sentences.append(f"It rests on {counted(opinion.views, 'frame')}, from {low} to {high}.")
        if opinion.views_conflict:
            sentences.append("One is in the low zone and another in the high zone.")
        sentences += [*_votes(opinion.votes), _named(opinion.model, opinion.simulated)]
    said.lines.append(f"{name}: {' '.join([*sentences, *notes]) or 'no opinion.'}")


def _add_opinion(said: Said, name: str, opinion: Opinion, result: Result) -> None:
    task, shown = TASKS[opinion.task], opinion.positive_class or opinion.likeliest
    said.marks[opinion.model].append(Mark(name, opinion.cohort_probabilities[shown], opinion.zone))
    if opinion.positive_class:
        cohort = f"at the training cohort's prevalence of {percent(opinion.cohort_prevalence)}"
        if opinion.prevalence:
            cohort = f"({percent(opinion.cohort_probabilities[shown])} {cohort})"
            cohort = f"at this site's prevalence of {exact_percent(opinion.prevalence)} {cohort}"
        zone = f", in the {opinion.zone} zone" * bool(opinion.zone)
        answer = f"The probability of “{shown}” is {percent(opinion.probabilities[shown])} {cohort}{zone}."
    else:
        ranked = sorted(opinion.probabilities.items(), key=lambda each: each[1], reverse=True)
        answer = f"In the training cohort's mix: {', '.join(f'{each} {percent(p)}' for each, p in ranked)}."
    sentences = [task.question, answer, *_votes(opinion.votes_for(shown)), _named(opinion.model, opinion.simulated)]
    if isinstance(result, LabsResult) and result.explanation and result.explanation.missing:
        sentences.append(
            f"The inputs given carry {percent(result.explanation.known_weight)} of the model's weight, "
            "so the evidence, from fuller cases, may promise too much."
        )
    if isinstance(result, SlideResult) and result.fusion and opinion.task == "fusion":
        sides = "favour different classes" if result.fusion.disagree else "favour the same class"
        sentences.append(f"Its two sources {sides}; their conflict, from 0 to 1, is {result.fusion.conflict:.2f}.")
    said.lines.append(f"{task.title}: {' '.join(sentences)} ({name})")
