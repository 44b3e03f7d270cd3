"""The one way from a source to its result, for the command line and the workers alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from isthmus.models.inputs.labs.values import LABS
from isthmus.models.inputs.source import SLIDE, OtherKindError, Source, UnreadableError
from isthmus.models.modalities import labs, mri, slide, ultrasound
from isthmus.models.modalities.mri_result import MriOptions, MriResult
from isthmus.models.modalities.slide_result import SlideOptions, SlideResult
from isthmus.models.request import Options, Request
from isthmus.models.results import NODULE_TASK, Inspection, Result, UltrasoundResult
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule.corrections import UltrasoundOptions

# Until an admin sets the site's own. A task that is not listed shows its cohort's probability.
DEFAULT_PREVALENCE: Mapping[str, float] = {NODULE_TASK: 0.10}

AnyResult = UltrasoundResult | SlideResult | MriResult | labs.LabsResult


@dataclass(frozen=True, kw_only=True)
class Modality:
    inspect: Callable[[Source], Inspection]
    analyse: Callable[[Source, Mapping[str, Model], Request], Result]
    result_type: type[Result]
    options_type: type[Options] = Options
    reads_labs: bool = False  # Runs again when the case's lab values change.
    slow: bool = False  # May take minutes, so it runs where no quick job waits for it.


MODALITIES: Mapping[str, Modality] = {
    SLIDE: Modality(
        inspect=slide.inspect,
        analyse=slide.analyse,
        result_type=SlideResult,
        options_type=SlideOptions,
        reads_labs=True,
        slow=True,
    ),
    "ultrasound": Modality(
        inspect=ultrasound.inspect,
        analyse=ultrasound.analyse,
        result_type=UltrasoundResult,
        options_type=UltrasoundOptions,
    ),
    LABS: Modality(inspect=labs.inspect, analyse=labs.analyse, result_type=labs.LabsResult, reads_labs=True),
    "mri": Modality(
        inspect=mri.inspect, analyse=mri.analyse, result_type=MriResult, options_type=MriOptions, reads_labs=True
    ),
}


def _modality_of(source: Source) -> Modality:
    if source.problem or source.kind is None:
        raise UnreadableError(source.problem)
    return MODALITIES[source.kind]


def _unreadable(source: Source, error: UnreadableError) -> dict[str, Any]:
    return {"file": source.name, "kind": source.kind, "status": "unreadable", "reason": str(error)}


def inspect(source: Source) -> Inspection:
    try:
        return _modality_of(source).inspect(source)
    except OtherKindError as other:
        return inspect(replace(source, kind=other.kind))
    except UnreadableError as error:
        return Inspection(**_unreadable(source, error))


def analyse(source: Source, models: Mapping[str, Model], request: Request) -> Result:
    """Bad input gives a result that says why. Probabilities are the cohort's until `Result.at_prevalence`."""
    try:
        return _modality_of(source).analyse(source, models, request)
    except OtherKindError as other:
        return analyse(replace(source, kind=other.kind), models, request)
    except UnreadableError as error:
        return parse_result(_unreadable(source, error))


def parse_result(stored: Mapping[str, Any]) -> Result:
    """A file of unknown kind takes ultrasound's shape, so that callers find its usual fields, all empty."""
    return MODALITIES[stored["kind"] or "ultrasound"].result_type.model_validate(stored)
