import pytest

from isthmus.models.guidelines.lab_flags import flags_for
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.labs.values import ReferenceRange


def codes(site=None, **entered):
    return {flag.code for flag in flags_for(read_columns({"tsh": "2 mIU/L"} | entered), site or {})}


@pytest.mark.parametrize(
    ("entered", "expected"),
    [
        ({}, set()),
        ({"tsh": ""}, {"tsh_missing"}),
        ({"tsh": "<0.01 mIU/L"}, {"tsh_low"}),
        ({"tsh": "0.45 mIU/L L"}, {"tsh_low"}),
        ({"tsh": "<0.5 mIU/L"}, {"tsh_undecided"}),
        ({"tsh": "undetectable"}, {"tsh_undecided"}),
        ({"tg": "<0.1 ng/mL", "tgab": ">1000 IU/mL"}, {"tg_unreliable", "tg_not_for_nodules"}),
        ({"tg": "5 ng/mL", "tgab": "12 IU/mL"}, {"tg_unreliable", "tg_not_for_nodules"}),
        ({"tg": "5 ng/mL"}, {"tg_unreliable", "tg_not_for_nodules"}),
        ({"tg": "5 ng/mL", "tgab": "<0.9 IU/mL"}, {"tg_not_for_nodules"}),
        ({"calcitonin": ">100 pg/mL"}, {"calcitonin_very_high"}),
        ({"calcitonin": "29.2 pmol/L"}, {"calcitonin_high"}),
        ({"calcitonin": "23 pg/mL", "sex": "f"}, {"calcitonin_high"}),
        ({"calcitonin": "23 pg/mL", "sex": "m"}, {"calcitonin_raised"}),
        ({"tpoab": "300 IU/mL", "trab": "5 IU/L", "cea": "9 ng/mL"}, {"tpoab_high", "trab_high", "cea_high"}),
        ({"age": "17.9"}, {"child"}),
    ],
)
def test_what_guidelines_flag(entered, expected):
    assert codes(**entered) == expected


def test_a_sent_range_wins_over_the_sites_and_that_over_the_typical_one():
    site = {"tsh": ReferenceRange(low=0.27, high=4.2)}

    assert codes(tsh="0.3 mIU/L") == {"tsh_low"}
    assert codes(site, tsh="0.3 mIU/L") == set()
    assert codes(site, tsh="0.3 mIU/L", tsh_range="0.35-4.9") == {"tsh_low"}
