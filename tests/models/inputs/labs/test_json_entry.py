import json

import pytest

from isthmus.models.inputs.labs.json_entry import read_json
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import ReferenceRange


def read(entry):
    return read_json(entry.encode() if isinstance(entry, str) else json.dumps(entry).encode())


@pytest.mark.parametrize(
    "entry",
    [
        {"tsh": "0.3 mIU/L"},
        {"TSH": {"value": 0.3, "unit": "uIU/mL"}},
        {"TSH": {"result": "0,3", "units": "mU/L", "date": "2026-01-05"}},
        {"tsh_miu_l": 0.3, "ft4": None},
        {"tsh": 0.3, "tsh_unit": "m[IU]/L"},
        {"tsh": 0.3, "units": {"tsh": "mIU/L"}},
        {"labs": {"thyrotropin": "0.3mIU/L"}},
        {"results": [{"code": "3016-3", "name": "Thyreotropin", "value": 0.3, "unit": "mIU/L"}]},
        [{"test": "TSH", "value": 0.3, "unit": "mIU/L"}],
    ],
)
def test_natural_shapes_give_the_same_value(entry):
    assert {key: each.value for key, each in read(entry).tests.items()} == {"tsh": 0.3}


def test_what_a_reply_holds_can_be_sent_back():
    labs = read(
        {
            "patient": {"id": "P1", "age": 46, "gender": "F"},
            "nodule": {"size_mm": [8, 12.125], "foci": ["rim", "punctate"], "tirads": 4},
            "lymph_nodes": {"left": "1.2 cm", "right_mm": 0},
            "multifocal": True,
            "tsh": {"value": 1.677, "comparator": "<", "unit": "mIU/L", "reference": [0.27, 4.2], "flag": "L"},
            "tg": "haemolysed",
        }
    )

    assert (labs.patient_id, labs.size_mm, labs.calcification, labs.left_node_mm) == ("P1", 12.125, "punctate", 12)
    assert (labs.number("tsh"), labs.tests["tsh"].reference) == (1.677, ReferenceRange(low=0.27, high=4.2))
    assert read(labs.model_dump_json()) == labs


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"tsh": 0.3}, "TSH: the unit is missing"),
        ({"ths": "0.3 mIU/L"}, "“ths” is no known"),
        ({"tsh": "1 mIU/L", "TSH": "2 mIU/L"}, "twice"),
        ('{"age": 12, "age": 40}', "twice"),
        ({"tsh": True}, "not a number"),
        ({"tsh": ["1 mIU/L"]}, "one value"),
        ({"tsh": {"valu": 1}}, "“valu” is not known"),
        ({"tsh": {"value": 1, "unit": "mIU/L", "reference": "4-0.4"}}, "lower number"),
        ({"tg": "1,250 ng/mL", "tsh_miu_l": 0.5}, "ambiguous"),
        ([{"age": 40}, {"tsh": "1 mIU/L"}], "several patients"),
        ({"nodules": [{"size_mm": 4}, {"margin": "smooth"}]}, "one nodule"),
        ({"birth_date": "2015-01-01"}, "Give the age"),
        ({"patient_id": "\ud800", "age": 4}, "control character"),
        pytest.param("[" * 30_000, "JSON object", id="deep"),
        ("TSH 0.3", "JSON object"),
    ],
)
def test_bad_entries_name_their_cause(entry, cause):
    with pytest.raises(LabsError, match=cause):
        read(entry)
