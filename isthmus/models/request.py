"""What a caller gives an analysis besides the files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, JsonValue

from isthmus.models.inputs.labs.values import Labs, ReferenceRange
from isthmus.models.inputs.source import Patient


class Options(BaseModel):
    """What a user may add to an input for its next run. A modality that takes more has a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    tasks: list[str] = []  # Questions that are answered on request only.


@dataclass(frozen=True, kw_only=True)
class Request:
    # What the user added to the input, such as `{"sample": true}`. Each modality validates its own keys.
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    # What the case knows beyond this input, such as an age typed with the lab values.
    patient: Patient = field(default_factory=Patient)
    # The case's current lab values and findings, and the ranges that the site has set, by test.
    labs: Labs | None = None
    reference_ranges: Mapping[str, ReferenceRange] = field(default_factory=dict)
    # An empty folder for the pictures that a result names. Without one, none is drawn.
    derived_folder: Path | None = None
    # Called with the share of the work that is done, from 0 to 1.
    report_progress: Callable[[float], None] = lambda share: None
