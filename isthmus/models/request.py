"""What a caller gives an analysis besides the files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from isthmus.models.inputs.source import Patient


@dataclass(frozen=True, kw_only=True)
class Request:
    # What the user added to the input, such as `{"sample": true}`. Each modality validates its own keys.
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    # What the case knows beyond this input, such as an age typed with the lab values.
    patient: Patient = field(default_factory=Patient)
    # An empty folder for the pictures that a result names. Without one, none is drawn.
    derived_folder: Path | None = None
    # Called with the share of the work that is done, from 0 to 1.
    report_progress: Callable[[float], None] = lambda share: None
