import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isthmus.models.inputs.labs.numbers import LabsError, Notation
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.labs.values import LabValue, ReferenceRange


def only_value(heading, text):
    [value] = read_columns({heading: text}).tests.values()
    return value


@pytest.mark.parametrize(
    ("heading", "text", "comparator", "value"),
    [
        ("TSH", "<0.01 mIU/L", "<", 0.01),
        ("TSH (mIU/L)", "< 0,01", "<", 0.01),
        ("tsh_miu_l", "0,270", None, 0.27),
        ("Serum TSH [µIU/mL]", "2,5", None, 2.5),
        ("TSH (m[IU]/L)", ".5", None, 0.5),
        ("Thyrotropin (TSH)", "2.5mUI/L", None, 2.5),
        ("TSH, uIU/ml", "2.5 μIU/mL", None, 2.5),
        ("TSH", "＜２．５ mIU/L", "<", 2.5),
        ("3016-3", "2.5 mU/l", None, 2.5),
        ("Anti-TPO", ">1000 kIU/L", ">", 1000),
        ("TgAb IU/mL", "≤5", "<=", 5),
        ("Tg (µg/L)", ">=100", ">=", 100),
        ("Tg (ng/mL)", "1.234,5", None, 1234.5),
        ("Tg (ng/mL)", "1,234.5", None, 1234.5),
        ("Tg (ng/mL)", "1\N{NO-BREAK SPACE}234,5", None, 1234.5),
        ("Tg (ng/mL)", "1,234,567", None, 1234567),
        ("Tg (ng/mL)", "1.5E+03", None, 1500),
        ("Free T4", "1,20 ng/dL", None, 15.44),
        ("FT3", "3.0 pg/mL", None, 4.61),
        ("Calcitonin", "29.2 pmol/L", None, 100),
    ],
)
def test_values_are_read_in_their_standard_unit(heading, text, comparator, value):
    read = only_value(heading, text)

    assert (read.comparator, read.value) == (comparator, pytest.approx(value, abs=0.005))


@pytest.mark.parametrize(
    ("text", "flag"),
    [("5.8 H", "high"), ("5.8 L", "low"), ("5.8*", "abnormal"), ("5.8 mIU/L H", "high"), ("5.8 mIU / L", None)],
)
def test_the_laboratorys_flag_is_kept_apart_from_the_number(text, flag):
    read = only_value("TSH (mIU/L)", text)

    assert (read.value, read.flag) == (5.8, flag)


def test_a_result_in_words_keeps_its_text_and_has_no_number():
    read = only_value("Tg", "undetectable")

    assert (read.value, read.text) == (None, "undetectable")


@pytest.mark.parametrize(
    ("heading", "text", "cause"),
    [
        ("TSH", "2.5", "unit is missing"),
        ("TSH", "2.5 mIU/mL", "not known"),
        ("TSH (furlongs)", "2.5", "not known"),
        ("Tg", "150 mg/dL", "triglycerides"),
        ("FT4 (pmol/L)", "1.2 ng/dL", "two units"),
        ("FT4 (ng/dL)", "150", "impossible"),
        ("TSH", "-1 mIU/L", "negative"),
        ("TSH", "<0 mIU/L", "negative"),
        ("TSH (mIU/L)", "NaN", "not a number"),
        ("TSH (mIU/L)", "1-2", "not a number"),
        ("TSH (mIU/L)", "1.5.2024", "not a number"),
        ("TSH (mIU/L)", "1e999", "impossible"),
        ("Tg (ng/mL)", "1,250", "ambiguous"),
        ("Tg (ng/mL)", "1.250", "ambiguous"),
        ("age", "<18", "bound"),
        ("age", "460", "impossible"),
        ("size", "1.2", "unit is missing"),
        ("size_mm", "1.2 cm", "two units"),
        ("sex", "1", "female, male"),
        ("TI-RADS", "-4", "not known"),
        ("Date of birth", "2015-03-01", "Give the age"),
    ],
)
def test_a_bad_value_is_sent_back_with_its_cause(heading, text, cause):
    with pytest.raises(LabsError, match=cause):
        read_columns({heading: text})


def test_other_numbers_settle_an_ambiguous_one():
    assert read_columns({"TSH (mIU/L)": "1.677", "FT3 (pmol/L)": "4.34"}).number("tsh") == 1.677
    assert Notation.of(["4,34", "12"], consistent=True).read("1.250") == 1250
    for notation in (Notation.of(["4.34"]), Notation.of(["4.34", "4,34"], consistent=True)):
        with pytest.raises(LabsError, match="ambiguous"):
            notation.read("1,250")


@pytest.mark.parametrize("heading", ["T4", "Total T3", "Procalcitonin", "Tg washout (ng/mL)", "TG (mmol/L)"])
def test_look_alikes_are_no_thyroid_tests(heading):
    assert not read_columns({heading: "3"}).tests


def test_findings_take_everyday_spellings():
    labs = read_columns(
        {
            "Age (months)": "30",
            "Gender": "F",
            "Nodule size": "0,8 x 1,1 x 0,9 cm",
            "Margins": "Ill-defined",
            "foci": "punctate, macro",
            "TI-RADS": "TR4",
            "Lymph node left (mm)": "none",
        }
    )

    assert (labs.age_years, labs.sex, labs.size_mm, labs.left_node_mm) == (2.5, "female", 11, 0)
    assert (labs.margin, labs.calcification, labs.tirads) == ("ill_defined", "punctate", "4")


def test_a_range_sent_with_a_value_is_converted_with_it():
    labs = read_columns({"FT4": "1.2", "FT4 unit": "ng/dL", "FT4 reference range": "1.0 - 2.0"})

    assert labs.tests["ft4"].reference == ReferenceRange(low=12.87, high=25.74)


@pytest.mark.parametrize(
    ("comparator", "value", "level"),
    [
        ("<", 0.01, "low"),
        ("<", 0.4, "low"),
        ("<=", 0.4, None),
        ("<", 0.5, None),
        (None, 0.4, "normal"),
        (None, 4, "normal"),
        (">", 4, "high"),
        (">=", 4, None),
        (">", 0.1, None),
    ],
)
def test_a_bound_decides_only_if_every_value_it_allows_agrees(comparator, value, level):
    tsh = LabValue(value=value, comparator=comparator, unit="mIU/L", text="")

    assert tsh.level_in(ReferenceRange(low=0.4, high=4)) == level


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(0, 10**8), st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]))
def test_any_grouping_and_decimal_mark_give_the_same_number(hundredths, marks):
    written = f"{hundredths / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})

    assert only_value("Tg (ng/mL)", written).value == hundredths / 100


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["TSH", "Tg (ng/mL)", "age", "size", "sex", "TSH range"]), st.text("019.,<=>-e xmH/L*(", max_size=9)
)
def test_any_text_is_read_or_refused_in_words(heading, text):
    try:
        labs = read_columns({"TSH": "1 mIU/L", heading: text})
    except LabsError as error:
        assert ": " in str(error)
    else:
        assert all(each.value is None or each.value >= 0 for each in labs.tests.values())
