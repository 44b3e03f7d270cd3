"""Which field a column's heading or a JSON key names."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from isthmus.models.inputs.labs.catalogue import FIELDS, Field, Quantity, plain

Part = Literal["value", "unit", "comparator", "flag", "range", "low", "high"]

_PART_NAMES: dict[Part, str] = {
    "value": "value result level valuequantity",
    "unit": "unit units uom",
    "comparator": "comparator operator qualifier",
    "flag": "flag interpretation abnormalflag",
    "range": "range ref reference refrange referencerange normalrange referenceinterval",
    "low": "low min reflow lowerlimit referencelow",
    "high": "high max refhigh upperlimit referencehigh",
}
PARTS = {name: part for part, names in _PART_NAMES.items() for name in names.split()}
# What names the test where a value stands in a row or an object of its own, the surest first.
TEST_NAME_KEYS = ("test", "testname", "analyte", "parameter", "analysis", "component", "loinc", "code", "name")

_BY_NAME = {name: field for field in FIELDS.values() for name in (plain(field.key), plain(field.title))}
_BY_NAME |= {name: field for field in FIELDS.values() for name in field.names.split()}
_LONGEST_HEADING = 100
_TRIGLYCERIDE_UNITS = ("mgdl", "mmoll")


@dataclass(frozen=True)
class Heading:
    field: Field
    part: Part = "value"
    unit: str = ""


def is_triglycerides(field: Field, unit: str) -> bool:
    """Laboratories write "TG" for those too."""
    return field.key == "tg" and plain(unit) in _TRIGLYCERIDE_UNITS


@lru_cache(maxsize=1024)
def read_heading(text: str) -> Heading | None:
    """Knows "TSH (mIU/L)", "tsh_miu_l", "Serum TSH" and "TSH unit". None for anything else, such as "total T4"."""
    if len(text) > _LONGEST_HEADING:
        return None
    if heading := _run_together(plain(text)):
        return heading
    # What stands in brackets is a second name, or else a unit that is unknown and will be refused by name.
    name, *bracketed = filter(plain, re.split(r"[()]|\[(?!i?u\])", text, flags=re.IGNORECASE)) if plain(text) else [""]
    if not bracketed or not (heading := _run_together(plain(name))):
        return None
    rest = [each.strip(" ]") for each in bracketed if _BY_NAME.get(plain(each)) is not heading.field]
    if not rest or not isinstance(heading.field, Quantity):
        return heading
    unit = " ".join(rest)
    return None if is_triglycerides(heading.field, unit) else Heading(heading.field, heading.part, unit)


def _run_together(text: str) -> Heading | None:
    for words in (text, re.sub("^(serum|plasma|nodule)", "", text)):
        for end in range(len(words), 0, -1):
            if not (field := _BY_NAME.get(words[:end])):
                continue
            rest = words[end:]
            if not isinstance(field, Quantity):
                if not rest:
                    return Heading(field)
            elif not rest:
                return Heading(field, unit=field.unit if words == plain(field.key) and "_" in field.key else "")
            elif rest in PARTS:
                return Heading(field, PARTS[rest])
            elif unit := field.unit_named(rest) or field.unit_named(rest.removeprefix("in")):
                return Heading(field, unit=unit)
    return None
