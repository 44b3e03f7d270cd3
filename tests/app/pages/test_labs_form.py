import pytest

from isthmus.app.pages.labs_form import from_form, to_form
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.labs.values import Labs
from tests.support.labs import SUSPICIOUS


def test_saving_the_form_untouched_changes_nothing():
    tests = {"tsh": "1,6770 mU/L H", "tsh range": "<4,2", "calcitonin": ">3 pmol/L", "tg": "haemolysed"}
    labs = read_columns(SUSPICIOUS | tests | {"id": "a_1", "age": "7 months", "cea": "0.00001 ng/mL"})

    assert from_form(to_form(labs), labs) == labs


def test_no_unit_is_chosen_beforehand_where_it_would_change_the_number():
    form = to_form(Labs())

    assert from_form(form | {"tsh": "2"}, Labs()).number("tsh") == 2
    with pytest.raises(LabsError, match="FT4: the unit is missing"):
        from_form(form | {"ft4": "1.2"}, Labs())
