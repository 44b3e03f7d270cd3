"""From an Observation's code and value to a test and its `LabValue`, through the parsing that all entries share."""

import re
from contextlib import suppress

from isthmus.models.inputs.labs.catalogue import TESTS, Test
from isthmus.models.inputs.labs.fhir.elements import Concept, Finding, Quantity, Range
from isthmus.models.inputs.labs.headings import Heading
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.parsing import Cell, read_labs
from isthmus.models.inputs.labs.values import LabValue
from isthmus.models.inputs.table import StoredNumber

_LOINC = re.compile(r"https?://loinc\.org/?|urn:oid:2\.16\.840\.1\.113883\.6\.1")
TEST_BY_LOINC = {
    f"{name[:-1]}-{name[-1]}": test for test in TESTS.values() for name in test.names.split() if name.isdigit()
}


def named_test(code: Concept, place: str) -> Test | None:
    """By LOINC alone: a local code or a name such as "TG" may mean anything."""
    loinc = (each.code.strip() for each in code.coding if _LOINC.fullmatch(each.system))
    tests = {test.key: test for each in loinc if (test := TEST_BY_LOINC.get(each))}
    if len(tests) > 1:
        raise LabsError(f"{place}: its LOINC codes name different tests, {' and '.join(tests)}.")
    return next(iter(tests.values()), None)


def value_of(test: Test, finding: Finding) -> LabValue | None:
    """None if it gives no result."""
    if finding.modifier_extension:
        raise LabsError("it has a modifierExtension, which may change its meaning. Send it without.")
    cells = _value_cells(test, finding)
    if flag := next((code for each in finding.interpretation for code in each.codes), None):
        cells.append((Heading(test, "flag"), flag))
    # Which of several ranges holds, as for a trimester, depends on what is not known here.
    normal = [each for each in finding.reference_range if not each.type or "normal" in each.type.codes]
    if len(normal) != 1:
        return _read(test, cells)
    if bounds := _bounds(test, normal[0]):
        return _read(test, [*cells, (Heading(test, "range"), bounds)])
    with suppress(LabsError):  # Its text may as well be a remark.
        return _read(test, [*cells, (Heading(test, "range"), normal[0].text)])
    return _read(test, cells)


def _read(test: Test, cells: list[Cell]) -> LabValue | None:
    return read_labs(cells).tests.get(test.key)


def _value_cells(test: Test, finding: Finding) -> list[Cell]:
    if (quantity := finding.value_quantity) and quantity.value is not None:
        return [
            (Heading(test), StoredNumber(f"{quantity.value:.12g}")),
            (Heading(test, "unit"), _unit(test, quantity)),
            (Heading(test, "comparator"), quantity.comparator or ""),
        ]
    concept = finding.value_codeable_concept or Concept()
    words = finding.value_string or concept.text or next((each.display for each in concept.coding), "")
    if any(name.startswith("value") for name in finding.model_extra or ()):
        raise LabsError(f"{test.title}: its kind of value is not read. Send valueQuantity or valueString.")
    return [(Heading(test), words)]


def _unit(test: Test, quantity: Quantity) -> str:
    """The coded unit counts. The one for people may be spelt in any way, but must not name another."""
    coded, written = test.unit_named(quantity.code), test.unit_named(quantity.unit)
    if coded and written and test.units[coded] != test.units[written]:
        raise LabsError(f"{test.title}: it has two units, {coded} and {written}. Keep one.")
    return (coded or quantity.code) if quantity.code else (written or quantity.unit)


def _bounds(test: Test, normal: Range) -> str | None:
    """As a range would be typed, since its unit need not be the value's. With exponents, 1.125 is never 1,125."""
    ends = [each for each in (normal.low, normal.high) if each.value is not None]
    if not ends:
        return None
    units = {_unit(test, each) for each in ends} - {""}
    if len(units) > 1:
        raise LabsError(f"{test.title}: the two ends of its reference range have different units.")
    sign = "" if len(ends) == 2 else ">" if normal.low.value is not None else "<"
    numbers = " to ".join(f"{each.value:.11e}" for each in ends)
    return f"{sign}{numbers} {''.join(units)}"
