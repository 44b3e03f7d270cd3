"""From the texts entered for one patient to `Labs`. The form, JSON, tables and data sets all come through here."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, cast

from pydantic import ValidationError

from isthmus.models.inputs.labs.ages import names_birth_date, tells_age
from isthmus.models.inputs.labs.catalogue import AGE, SIZE, TESTS, Choice, Field, Quantity, Test, plain
from isthmus.models.inputs.labs.headings import Heading, Part, is_triglycerides, read_heading
from isthmus.models.inputs.labs.numbers import NUMBER, LabsError, Notation
from isthmus.models.inputs.labs.values import Comparator, Labs, LabValue, ReferenceRange

MAX_TEXT_LENGTH = 100

Cell = tuple[Heading, str]
Parts = Mapping[Part, str]

_NOT_ENTERED = {"na", "null", "unknown", "missing", "notdone", "notmeasured", "nottested", "notentered"}
_SIGNS = {"": None, "=": None, "<": "<", "<=": "<=", "≤": "<=", ">": ">", ">=": ">=", "≥": ">="}
_FLAGS = {
    **dict.fromkeys(["h", "hh", "high", "↑"], "high"),
    **dict.fromkeys(["l", "ll", "low", "↓"], "low"),
    **dict.fromkeys(["*", "a", "abnormal"], "abnormal"),
}
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # As East Asian keyboards type.
_AMOUNT = re.compile(rf"(<=|>=|[<>≤≥=]|) ?([-−–+]?) ?({NUMBER}) ?(.*)")
_RANGE = re.compile(rf"(?:({NUMBER}) ?(?:[-–—~]|to) ?|(<=?|≤|up to|>=?|≥|from) ?)({NUMBER}) ?(.*)")


class EntryError(LabsError):
    """All that is wrong with one entry, by field key."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = problems


def read_labs(cells: Iterable[Cell], notation: Notation | None = None) -> Labs:
    """Without a `notation`, the entry's own numbers decide it."""
    entered = [(heading, text) for heading, text in cells if not _is_blank(text)]
    notation = notation or Notation.of(numeric_texts(entered))
    by_key: dict[str, list[Cell]] = defaultdict(list)
    for cell in entered:
        by_key[cell[0].field.key].append(cell)
    values: dict[str, Any] = {"tests": {}}
    problems = {}
    for key, own in by_key.items():
        field = own[0][0].field
        try:
            if any(heading.part == "value" for heading, _ in own):
                (values["tests"] if isinstance(field, Test) else values)[key] = _read_field(field, own, notation)
        except LabsError as error:
            problems[key] = f"{field.title}: {error}"
    if problems:
        raise EntryError(problems)
    return Labs(**values | {"tests": {key: values["tests"][key] for key in TESTS if key in values["tests"]}})


def read_columns(columns: Mapping[str, str], notation: Notation | None = None) -> Labs:
    """One row of a table by its headings. Columns that name no field are passed over."""
    labs = read_labs([(known, text) for name, text in columns.items() if (known := read_heading(name))], notation)
    return require_age(labs, (f"{name} {text}" for name, text in columns.items() if not read_heading(name)))


def require_age(labs: Labs, passed_over: Iterable[str]) -> Labs:
    """Sends back an entry without an age, if a text that was not read tells one."""
    if labs.age_years is None and (text := next(filter(tells_age, passed_over), None)):
        what = "a date of birth is not read" if names_birth_date(text) else "it is stated where it cannot be read"
        raise EntryError({AGE.key: f"Age: {what}. Give the age at the exam, in years, under the name “Age”."})
    return labs


def require_content(labs: Labs) -> Labs:
    if labs == Labs(patient_id=labs.patient_id):
        raise LabsError("There is no lab value or finding. Enter at least one.")
    return labs


def numeric_texts(cells: Iterable[Cell]) -> list[str]:
    """A range such as "0.4-4.0" is often a fixed text, so it says nothing of how the values are written."""
    return [text for heading, text in cells if isinstance(heading.field, Quantity) and heading.part == "value"]


def _is_blank(text: str) -> bool:
    return not text.strip().strip("-–—/?.") or plain(text) in _NOT_ENTERED


def _read_field(field: Field, cells: list[Cell], notation: Notation) -> object:
    parts: dict[Part, str] = {}
    for heading, text in cells:
        if len(text) > MAX_TEXT_LENGTH:
            raise LabsError(f"the text is longer than {MAX_TEXT_LENGTH} characters.")
        if heading.part in parts:
            raise LabsError("it is given twice. Keep one.")
        if not (tidied := " ".join(text.translate(_FROM_FULL_WIDTH).split())).isprintable():
            raise LabsError("the text holds a control character.")
        parts[heading.part] = type(text)(tidied)
    if isinstance(field, Choice):
        return _choice(field, parts["value"])
    if not isinstance(field, Quantity):
        return str(parts["value"])
    units = [parts.get("unit", ""), *(heading.unit for heading, _ in cells if heading.part == "value")]
    read = _lab_value if isinstance(field, Test) else _measure
    return read(cast(Test, field), parts, units, notation)


def _choice(field: Choice, text: str) -> str:
    """Of several kinds of calcification the most suspicious is kept, which the options list last."""
    words = re.split("[,;+&]| and ", text) if field.key == "calcification" else [text]
    chosen = [field.option_named(word) for word in words]
    if None in chosen or re.search("[0-9][.,][0-9]|-[0-9]", text):
        raise LabsError(f"“{text}” is not known. Use one of {', '.join(field.options)}.")
    return next(option for option in reversed(list(field.options)) if option in chosen)


def _unit(field: Quantity, given: Iterable[str]) -> str:
    """The one unit that a value, its heading and its unit column agree on."""
    known = []
    for text in filter(plain, given):
        if not (unit := field.unit_named(text)):
            hint = " That is a unit of triglycerides, not thyroglobulin." if is_triglycerides(field, text) else ""
            raise LabsError(f"the unit “{text}” is not known for it.{hint} Use one of {', '.join(field.units)}.")
        known.append(unit)
    if not known and field is not AGE:
        raise LabsError(f"the unit is missing. Add one of {', '.join(field.units)}.")
    if len({field.units[unit] for unit in known}) > 1:
        raise LabsError(f"it has two units, {known[0]} and {known[-1]}. Keep one.")
    return known[0] if known else field.unit


def _amount(field: Quantity, text: str) -> tuple[Comparator | None, str, str]:
    """The comparator, the digits and whatever follows them."""
    if not (match := _AMOUNT.fullmatch(text)) or re.search("[0-9]", match[4]):
        raise LabsError(f"“{text}” is not a number. Write one number, such as 2.5 {field.unit}.")
    if match[2] not in "+":
        raise LabsError(f"“{text}” is negative, which is impossible.")
    return cast(Comparator | None, _SIGNS[match[1]]), match[3], match[4]


def _in_standard_unit(field: Quantity, number: float, unit: str) -> float:
    value = float(f"{number * field.units[unit]:.12g}")  # 1.1 cm is 11 mm, not a hair more.
    if value > field.highest:
        raise LabsError(
            f"{number:g} {unit} is impossible: the most that is taken is {field.highest:,.0f} {field.unit}. "
            "Check the number and the unit."
        )
    return value


def _measure(field: Quantity, parts: Parts, units: list[str], notation: Notation) -> float:
    """An age or a length. Of a length's several diameters the largest counts."""
    text = parts["value"]
    if field not in (AGE, SIZE) and plain(text) in ("none", "no", "absent"):
        return 0.0
    amounts = [_amount(field, each.strip()) for each in ([text] if field is AGE else re.split("[x×*]", text))]
    if parts.get("comparator") or any(comparator for comparator, _, _ in amounts):
        raise LabsError(f"“{text}” is a bound. Give the number itself.")
    unit = _unit(field, [*(rest for _, _, rest in amounts), *units])
    value = _in_standard_unit(field, max(notation.for_text(text).read(digits) for _, digits, _ in amounts), unit)
    if field is SIZE and not value:
        raise LabsError("a nodule of size 0 is impossible. Leave it empty if it was not measured.")
    return value


def _lab_value(test: Test, parts: Parts, units: list[str], notation: Notation) -> LabValue:
    text = parts["value"]
    if not re.search(r"\d", text) and plain(text) not in ("nan", "inf", "infinity", "true", "false"):
        return LabValue(value=None, unit=test.unit, text=str(text))
    written = parts.get("comparator", "") + text
    comparator, digits, rest = _amount(test, written)
    words = re.sub("([*↑↓])", r" \1 ", rest).split()
    marks = [word for word in words if word.strip("()").casefold() in _FLAGS and not re.search(f"/ {word[-1]}$", rest)]
    own_unit = " ".join(word for word in words if word not in marks)
    unit = _unit(test, [own_unit, *units])
    value = _in_standard_unit(test, notation.for_text(text).read(digits), unit)
    if comparator == "<" and not value:
        raise LabsError(f"“{written}” is negative, which is impossible.")
    return LabValue(
        value=value,
        comparator=comparator,
        unit=test.unit,
        text=written if own_unit else f"{written} {unit}",
        flag=_FLAGS.get((marks[0] if marks else parts.get("flag", "")).strip("()").casefold()),
        reference=read_range(test, parts, unit, notation),
    )


def read_range(test: Test, parts: Parts, unit: str, notation: Notation) -> ReferenceRange | None:
    """From "0.27-4.2" or "<115" in the part `range`, or from the parts `low` and `high`."""
    ends = {end: parts[end] for end in cast(list[Part], ["low", "high"]) if plain(parts.get(end, ""))}
    if not _is_blank(text := parts.get("range", "")):
        if not (match := _RANGE.fullmatch(text.strip("()[]"))):
            raise LabsError(f"“{text}” is not a reference range. Write it like 0.4-4.0 or <35.")
        open_above = match[2] in (">", ">=", "≥", "from")
        ends = {"low": match[3]} if open_above else {"high": match[3], **({"low": match[1]} if match[1] else {})}
        unit = match[4] or unit
    unit = _unit(test, [unit]) if ends else unit
    if odd := next((end for end in ends.values() if not re.fullmatch(NUMBER, end)), None):
        raise LabsError(f"“{odd}” is not a number of 0 or more, so it cannot end a range.")
    if (own := Notation.of(ends.values())).decimal_mark:
        notation = own
    numbers = {end: _in_standard_unit(test, notation.for_text(text).read(text), unit) for end, text in ends.items()}
    try:
        return ReferenceRange(**numbers) if numbers else None
    except ValidationError:
        raise LabsError("the reference range must run from a lower number to a higher one.") from None
