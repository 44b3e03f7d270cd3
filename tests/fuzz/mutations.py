"""Damage to a file: to its bytes, or within its format, so that it gets past checksums and reaches our own code."""

import gzip
import io
import json
import math
import re
import zipfile
from contextlib import suppress

from pydicom import DataElement, config, dcmread
from pydicom.datadict import dictionary_VR

from tests.fuzz.seeds import saved, zipped

WORDS = ["", " ", "0", "-1", "1e308", "1e-320", "nan", "inf", "9" * 400, "1,2.3,4", "<", "5-1", "\0", "²", "甲", '"']
WORDS += ["00010101", "99991231", "0001-01-01", "1/0", "TSH", "age", "999Y", "=1+1", "\n", "\ud800"]
NUMBERS = [0, 1, 2, 3, 7, 16, 255, 32767, 65535, 2**31 - 1, -1, -32768, 1e-300, 1e308, math.nan, math.inf]
RAW = [b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\0\0\xc0\x7f", b"\0\0\x80\x7f", b"\xff\x7f"]
# Tags that the readers heed and the seeds lack.
FURTHER_TAGS = [
    *("NumberOfFrames", "RescaleSlope", "RescaleIntercept", "PixelSpacing", "SliceThickness", "SpecificCharacterSet"),
    *("UltrasoundColorDataPresent", "IssuerOfPatientID", "DiffusionBValue", "SeriesDescription", "Manufacturer"),
]


def mutate(chance, name, content):
    if chance.random() < 0.7:
        # A change that the format's own writer refuses becomes one to the bytes.
        with suppress(Exception):
            return _within_format(chance, name, content)
    return _bytes(chance, content)


def _within_format(chance, name, content):
    match name.rpartition(".")[2]:
        case "dcm":
            return _tags(chance, content)
        case "zip" | "xlsx":
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                members = {each: archive.read(each) for each in archive.namelist()}
            chosen = chance.choice([each for each in members if "sheet" in each or not each.endswith((".xml", "rels"))])
            return zipped(members | {chosen: mutate(chance, chosen, members[chosen])})
        case "gz":
            return gzip.compress(_bytes(chance, gzip.decompress(content)), mtime=0)
        case "json":
            return json.dumps(_node(chance, json.loads(content))).encode()
        case "csv" | "bval" | "xml":
            word = chance.choice(list(re.finditer(rb"[\w.-]+", content)))
            return content[: word.start()] + chance.choice(WORDS).encode() + content[word.end() :]
    return _bytes(chance, content)


def _bytes(chance, content):
    changed = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 8])):
        # Headers are at the start, and the directories of zips and TIFFs at the end.
        depth = int(chance.expovariate(1 / 200)) % (len(changed) or 1)
        at = chance.choice([depth, depth, max(len(changed) - depth, 0), chance.randrange(len(changed) + 1)])
        match chance.randrange(8):
            case 0:
                del changed[at:]
            case 1:
                changed[at:at] = changed[at : at + chance.randrange(1, 200)] * chance.choice([1, 50])
            case 2 | 3 | 4:
                raw = chance.choice(RAW)
                changed[at & ~1 : (at & ~1) + len(raw)] = raw
            case _:
                changed[at : at + 1] = chance.randbytes(1)
    return bytes(changed)


def _node(chance, node):
    if isinstance(node, dict) and node and chance.random() < 0.9:
        key = chance.choice(list(node))
        return node | {key: _node(chance, node[key])}
    if isinstance(node, list) and node and chance.random() < 0.9:
        place = chance.randrange(len(node))
        return [_node(chance, each) if number == place else each for number, each in enumerate(node)]
    return chance.choice([*WORDS, *NUMBERS, None, True, [], {}, [node, node], {"value": node}])


def _tags(chance, content):
    dataset = dcmread(io.BytesIO(content), force=True)
    for _ in range(chance.choice([1, 1, 3])):
        places = []
        dataset.walk(lambda parent, element, places=places: places.append((parent, element.tag)))
        parent, tag = chance.choice([*places, *((dataset, each) for each in FURTHER_TAGS)])
        representation = chance.choice([dictionary_VR(tag)[:2]] * 6 + ["LO", "FD"])
        old = parent[tag].value if tag in parent else None
        value = chance.choice(NUMBERS if representation in ("US", "UL", "SS", "SL", "FD", "DS", "IS") else WORDS)
        some = [chance.choice([each, value]) for each in old] if tag in parent and parent[tag].VM > 1 else value
        if chance.random() < 0.15:
            parent.pop(tag, None)
        else:
            value = chance.choice([value, some, some, [value, value], None])
            parent[tag] = DataElement(tag, representation, value, validation_mode=config.IGNORE)
    return saved(dataset)
