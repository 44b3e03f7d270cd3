"""Lab values and findings: judged against their ranges, flagged, and put to the clinical model."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field

from isthmus.models.guidelines.lab_flags import Flag, flags_for
from isthmus.models.inputs.labs.catalogue import FIELDS, TESTS
from isthmus.models.inputs.labs.ranges import RangeSource, SiteRanges, level_of, range_for
from isthmus.models.inputs.labs.values import LABS, Labs, Level, ReferenceRange
from isthmus.models.inputs.source import Source
from isthmus.models.request import Request
from isthmus.models.results import Frozen, Inspection, Opinion, OtherResult
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import ask
from isthmus.models.tasks.clinical.opinion import CLINICAL_TASK, Explanation, explain, judge
from isthmus.models.tasks.intended_use import at_youngest


class Assessment(Frozen):
    level: Level | None = Field(description="Null for a result in words, or a bound that leaves it open")
    reference: ReferenceRange
    reference_source: RangeSource


class LabsInspection(Inspection):
    labs: Labs | None = None

    def in_words(self) -> list[str]:
        labs = self.labs or Labs()
        return [", ".join(f"{field.title} {text}" for key, field in FIELDS.items() if (text := labs.in_words(key)))]


class LabsResult(OtherResult, LabsInspection):
    assessments: dict[str, Assessment] = Field({}, description="By test")
    flags: list[Flag] = Field([], description="The urgent ones first")
    explanation: Explanation | None = Field(None, description="Of the opinion on clinical risk")
    cohort: str | None = Field(None, description="Whom that opinion holds for")

    def without_opinions(self) -> Self:
        return super().without_opinions().model_copy(update={"explanation": None})

    def in_words(self) -> list[str]:
        flags = (f"{flag.title}. {flag.text}" for flag in self.flags)
        return [*LabsInspection.in_words(self), *flags, *filter(None, [self.cohort])]


def inspect(source: Source) -> LabsInspection:
    return LabsInspection(
        file=source.name, kind=LABS, status="ok", labs=Labs.model_validate_json(source.content or "{}")
    )


def _assessment(labs: Labs, key: str, site: SiteRanges) -> Assessment:
    reference, source = range_for(labs, key, site)
    return Assessment(level=level_of(labs, key, site), reference=reference, reference_source=source)


def analyse(source: Source, models: Mapping[str, Model], request: Request) -> LabsResult:
    """A stored case's values come with the request, since they can be corrected."""
    labs = request.labs or Labs.model_validate_json(source.content or "{}")
    patient = at_youngest(labs.patient, request.patient)
    answer = ask(CLINICAL_TASK, models, patient, lambda model: judge(labs, model.bundle))
    bundle = models[CLINICAL_TASK].bundle if isinstance(answer, Opinion) else None
    return LabsResult(
        file=source.name,
        kind=LABS,
        status="ok",
        labs=labs,
        assessments={key: _assessment(labs, key, request.reference_ranges) for key in TESTS if key in labs.tests},
        flags=flags_for(labs, request.reference_ranges),
        explanation=bundle and explain(labs, bundle),
        cohort=bundle and bundle.manifest.intended_use,
    ).with_answers([answer])
