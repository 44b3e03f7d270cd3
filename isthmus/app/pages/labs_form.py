"""Between the lab form's fields and `Labs`."""

import re
from collections.abc import Mapping

from isthmus.models.inputs.labs.catalogue import FIELDS, TESTS, Quantity
from isthmus.models.inputs.labs.headings import Heading, Part
from isthmus.models.inputs.labs.parsing import read_labs, require_content
from isthmus.models.inputs.labs.values import Labs, LabValue, ReferenceRange

_SUFFIXES: Mapping[Part, str] = {"value": "", "unit": "_unit", "range": "_range"}


def typable(number: float | None) -> str:
    """A text that reads back as the same number: "1.250" alone would be ambiguous."""
    return "" if number is None else re.sub(r"^[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", f"{number:.12g}")


def _range_text(reference: ReferenceRange | None) -> str:
    low, high = (typable(reference.low), typable(reference.high)) if reference else ("", "")
    return f"{low}-{high}" if low and high else f"<={high}" if high else low and f">={low}"


def _test_fields(key: str, result: LabValue) -> dict[str, str]:
    text = result.text if result.value is None else (result.comparator or "") + typable(result.value)
    return {key: text, f"{key}_unit": result.unit, f"{key}_range": _range_text(result.reference)}


def to_form(labs: Labs) -> dict[str, str]:
    """A test whose units give different numbers starts with none chosen, so that none is taken by oversight."""
    form = {
        f"{key}_unit": field.unit
        for key, field in FIELDS.items()
        if isinstance(field, Quantity) and (key not in TESTS or set(field.units.values()) == {1})
    }
    for key, value in labs.model_dump(exclude={"tests"}, exclude_none=True).items():
        form[key] = typable(value) if isinstance(value, float) else value
    for key, result in labs.tests.items():
        form |= _test_fields(key, result)
    return form


def from_form(form: Mapping[str, str], before: Labs) -> Labs:
    """A test that was left alone keeps the text and the laboratory's flag that it came with."""
    cells = [
        (Heading(field, part), form.get(key + suffix, ""))
        for key, field in FIELDS.items()
        for part, suffix in _SUFFIXES.items()
    ]
    labs = require_content(read_labs(cells))
    untouched = {
        key: old
        for key, old in before.tests.items()
        if key in labs.tests and _test_fields(key, old) == _test_fields(key, labs.tests[key])
    }
    return labs.model_copy(update={"tests": labs.tests | untouched})
