"""Lab values as JSON, in the shapes that a program would naturally send."""

import json
import re
from collections.abc import Iterator
from typing import Any

from isthmus.models.inputs.labs.ages import names_birth_date
from isthmus.models.inputs.labs.catalogue import FIELDS, PATIENT_ID, SIZE, plain
from isthmus.models.inputs.labs.headings import PARTS, TEST_NAME_KEYS, Heading, read_heading
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.parsing import Cell, read_labs, require_content
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.table import StoredNumber

MAX_JSON_BYTES = 64 * 1024

_GROUPS = {"labs", "labvalues", "tests", "values", "results", "findings", "ultrasound", "patient", "demographics"}
_GROUPS |= {"nodule", "nodules", "lymphnodes", "lymphnode", "nodes", "units", "ranges"}
_AS_WRITTEN = {"text", "raw"}
_BESIDE_A_VALUE = {"system", "date", "time", "assay", "method", "note", "comment", *_AS_WRITTEN, *TEST_NAME_KEYS}


def is_about_labs(text: str) -> bool:
    """Most of its keys are known. The JSON that scanners write beside their images may name an age too."""
    keys = re.findall(r'"([^"]{1,100})"\s*:', text)
    known = [key for key in keys if read_heading(key) or plain(key) in {*PARTS, *_GROUPS, *TEST_NAME_KEYS}]
    return 2 * len(known) > len(keys)


def read_json(content: bytes) -> Labs | None:
    """None for an object that holds nothing."""
    try:
        parsed = json.loads(
            content, parse_float=StoredNumber, parse_int=StoredNumber, parse_constant=str, object_pairs_hook=_object
        )
        if not isinstance(parsed, dict | list | None):
            raise LabsError("Lab values must be a JSON object.")
        labs = read_labs(_group(parsed or {}))
    except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
        raise LabsError('Lab values must be a JSON object, such as {"tsh": "0.3 mIU/L"}.') from None
    return None if labs == Labs() else require_content(labs)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(pairs)) < len(pairs):
        raise LabsError("A JSON object has the same key twice. Keep one.")
    return merged


def _quoted(key: str) -> str:
    return f"“{key[:60].encode(errors='replace').decode()}”"


def _group(members: Any, group: str = "") -> Iterator[Cell]:
    if isinstance(members, list):
        if plain(group) == "nodules" and len(members) > 1:
            raise LabsError("The findings describe one nodule. Send a case for each.")
        for member in members:
            if not isinstance(member, dict):
                raise LabsError('A list of lab values holds JSON objects, such as {"test": "TSH", "value": …}.')
            names = [name for key, name in member.items() if plain(key) in TEST_NAME_KEYS and isinstance(name, str)]
            if not names and len(members) > 1:
                raise LabsError("Each object in a list must name its `test`. For several patients, send a case each.")
            yield from _group({next(filter(read_heading, names), names[0]): member} if names else member, group)
        return
    for key, value in members.items():
        if plain(key) in _GROUPS and isinstance(value, dict | list):
            yield from _group(value, key)
        elif heading := read_heading(f"{key} {group}".replace("ranges", "range")) or _within(group, key):
            yield from _cells(heading, value)
        elif value is not None and names_birth_date(key):
            raise LabsError("A date of birth is not read. Give the age at the exam, in years, in its place.")
        elif value is not None:
            raise LabsError(f"{_quoted(key)} is no known lab value or finding. Use {', '.join(FIELDS)}.")


def _within(group: str, key: str) -> Heading | None:
    heading = read_heading(f"{group} {key}") or read_heading(key)
    if heading and heading.field is PATIENT_ID and plain(group).startswith("nodule"):
        return None
    return heading


def _cells(heading: Heading, value: Any) -> Iterator[Cell]:
    field = heading.field
    if isinstance(value, list) and heading.part == "range" and len(value) == 2:
        value = {"low": value[0], "high": value[1]}
    if isinstance(value, dict):
        by_name = {plain(key): member for key, member in value.items() if member is not None}
        for name, member in by_name.items():
            if name in PARTS:
                yield from _cells(Heading(field, PARTS[name], heading.unit), member)
            elif name not in _BESIDE_A_VALUE:
                raise LabsError(f"{field.title}: {_quoted(name)} is not known. Use value, unit, comparator, reference.")
        if not any(PARTS.get(name) == "value" for name in by_name):
            yield from (cell for name in _AS_WRITTEN for cell in _cells(heading, by_name.get(name)))
    elif isinstance(value, list):
        if not (field is SIZE or field.key == "calcification") or not all(isinstance(each, str) for each in value):
            raise LabsError(f"{field.title}: give one value, not a list.")
        exact = all(isinstance(each, StoredNumber) for each in value)
        yield (
            heading,
            (StoredNumber if exact else str)(" x ".join(value)) if field is SIZE else ",".join(value) or "none",
        )
    elif value is not None:
        yield heading, json.dumps(value) if isinstance(value, bool) else value
