"""A case holds one patient's lab values at most, however they arrive."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from isthmus.models.inputs.labs.values import LABS, Labs
from isthmus.models.inputs.source import Source

TYPED_NAME = "Lab values"

_SEVERAL_ROWS = (
    "This table has several entries, and a case holds one patient's values. "
    "Use “Import a table” (POST /api/v1/labs/imports), which makes a case of each."
)
_SEVERAL_FILES = (
    "The upload holds more than one set of lab values, and a case takes one. Add the right one to the case."
)


def settle_labs(sources: Sequence[Source], sent: Labs | None, name: str) -> tuple[list[Source], Labs | None]:
    """The case's inputs and its values. A table that cannot be the case's own stays as an input that says why."""
    rows = Counter(source.files[0] for source in sources if source.kind == LABS)
    labs, settled, seen = sent, [], set()
    for source in sources:
        if source.kind != LABS:
            settled.append(source)
        elif (file := source.files[0]) not in seen:
            seen.add(file)
            rivals = _SEVERAL_FILES if sent or len(rows) > 1 else None
            if problem := (_SEVERAL_ROWS if rows[file] > 1 else source.problem or rivals):
                settled.append(replace(source, name=file.name, kind=None, problem=problem))
            else:
                labs = Labs.model_validate_json(source.content or "")
                settled.append(source)
    return [*settled, *([Source(name=name, kind=LABS, files=())] if sent else [])], labs
