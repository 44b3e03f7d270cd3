import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isthmus.models.inputs.labs.catalogue import TESTS
from isthmus.models.inputs.labs.fhir.merging import merge
from isthmus.models.inputs.labs.fhir.observations import read_observations
from isthmus.models.inputs.labs.fhir.values import TEST_BY_LOINC
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import Labs
from tests.support.observations import FT4, GLUCOSE, bundle, coded, observation, quantity

PATIENT = {
    "resourceType": "Patient",
    "id": "7",
    "identifier": [
        {"system": "urn:example:insurance", "value": "999"},
        {"type": {"coding": [{"code": "MR"}]}, "system": "urn:example:records", "value": "A-100"},
    ],
    "name": [{"use": "old", "family": "Former"}, {"family": "Example", "given": ["Anna"]}],
    "gender": "female",
    "birthDate": "1970-05-01",
}


def read(resource, **options):
    return read_observations(json.dumps(resource).encode(), **options)


def value_in(resource):
    [observed] = read(resource).observed
    return observed.result.value


def test_every_test_has_a_loinc_code_whose_check_digit_is_right():
    assert {test.key for test in TEST_BY_LOINC.values()} == set(TESTS)
    for code in TEST_BY_LOINC:
        digits = [int(each) for each in reversed(code.replace("-", ""))]
        assert (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0, code


@pytest.mark.parametrize(
    ("resource", "shown"),
    [
        (observation(1.25, "u[IU]/mL"), "1.25 mIU/L"),
        (observation(1.125), "1.125 mIU/L"),  # Typed, this could be 1,125.
        (observation(0), "0 mIU/L"),
        (observation(2, "ng/dL", loinc=FT4), "25.74 pmol/L"),
        (observation(40, "k[IU]/L", loinc="8099-4"), "40 IU/mL"),
        (observation(40, "[iU]/mL", loinc="8098-6"), "40 IU/mL"),
        (observation(valueQuantity=quantity(0.005, comparator="<", unit="milli-units per litre")), "<0.005 mIU/L"),
        (observation(valueQuantity={"value": 3, "unit": "µIU/ml"}), "3 mIU/L"),
        (observation(None, valueString=">100 mIU/L"), ">100 mIU/L"),
        (observation(None, valueCodeableConcept={"text": "haemolysed"}), "haemolysed"),
        (observation(None, loinc="24348-5", component=[{"code": coded(FT4), "valueString": "9 pmol/L"}]), "9 pmol/L"),
    ],
)
def test_a_value_is_read_in_its_standard_unit(resource, shown):
    assert str(value_in(resource)) == shown


def test_a_range_keeps_its_own_unit_and_is_left_out_where_it_is_in_doubt():
    own = {"low": quantity(1, "ng/dL"), "high": quantity(2, "ng/dL")}

    def reference(*ranges):
        return str(value_in(observation(15, "pmol/L", loinc=FT4, referenceRange=ranges)).reference)

    assert reference(own) == reference(own, {"type": {"coding": [{"code": "therapeutic"}]}}) == "12.87–25.74"
    assert (reference({"high": {"value": 21.125}}), reference({"text": "10 - 20"})) == ("up to 21.125", "10–20")
    assert reference(own, own) == reference({"text": "See the note"}) == "None"
    assert value_in(observation(interpretation=[{"coding": [{"code": "L"}]}])).flag == "low"


@pytest.mark.parametrize(
    ("resource", "cause"),
    [
        (observation(2, "mg/dL"), r"^Observation: TSH: the unit “mg/dL” is not known"),
        (observation(valueQuantity={"value": 2}), "the unit is missing"),
        (observation(loinc=FT4, valueQuantity=quantity(2, "ng/dL", unit="pmol/L")), "two units"),
        (observation(-1), "negative"),
        (observation(True), "valueQuantity.value"),
        (observation(None, valueRatio={}), "kind of value"),
        (observation(status=None), "Observation.status"),
        (observation(at="27.03.2026"), "no date or time"),
        (observation(modifierExtension=[{}]), "modifierExtension"),
        (bundle(observation(1), observation(2)), r"entry\[0\].resource and Bundle.entry\[1\].resource give different"),
        (bundle(PATIENT, PATIENT | {"gender": "male"}), "same id"),
        (PATIENT, "Observation or Bundle"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_place_and_cause(resource, cause):
    with pytest.raises(LabsError, match=cause):
        read(resource)


def test_what_gives_no_known_result_is_passed_over_with_a_reason():
    local_code = {"coding": [{"system": "urn:example:lab", "code": "3016-3"}], "text": "TSH"}
    absent = observation(None, dataAbsentReason={"text": "error"})
    in_two_units = observation(1, "ng/dL", loinc=FT4), observation(13, "pmol/L", loinc="14920-3")

    reading = read(
        bundle(observation(loinc=GLUCOSE), observation(code=local_code), observation(status="cancelled"), absent)
    )

    assert (reading.observed, len(reading.passed_over)) == ([], 4)
    assert len(read(bundle(*in_two_units)).observed) == 1


def test_the_patient_is_found_by_any_kind_of_reference():
    def identity(resource, **options):
        return read(resource, **options).observed[0].subject.identity

    by_url = bundle(PATIENT, observation(subject={"reference": "urn:uuid:0"}))
    by_id = bundle(observation(subject={"reference": "Patient/7/_history/2"}), PATIENT)
    contained = observation(subject={"reference": "#7"}, contained=[PATIENT])

    anna = identity(by_url)
    assert anna == identity(by_id) == identity(contained)
    assert (anna.identifier, anna.issuer, anna.name, anna.age_years) == (
        "A-100",
        "urn:example:records",
        "Example Anna",
        55,
    )
    assert identity(by_url, issuer="").issuer is None
    assert identity(observation(subject={"reference": "Patient/7"})).is_blank
    assert identity(contained | {"contained": [PATIENT | {"birthDate": "2008"}]}).age_years == 17


def after(*requests):
    labs, sources = Labs(), {}
    for request in requests:
        result = merge(labs, sources, read(request).observed)
        labs, sources = result.labs, result.sources
    return labs.number("tsh")


@given(st.permutations(range(4)))
@settings(derandomize=True, deadline=None)
def test_the_latest_result_counts_in_whatever_order_they_arrive(order):
    results = [
        observation(9, at="2026-03-27T09:00:00+05:00", status="corrected"),
        observation(1, status="preliminary"),
        observation(2),
        observation(3, status="corrected"),
    ]
    sent = [results[place] for place in order]

    assert after(*sent) == after(*sent, *sent) == after(bundle(*sent)) == 3


def test_a_result_that_was_entered_in_error_goes_and_stays_gone():
    wrong, right = observation(50, id="a"), observation(5, id="b")
    withdrawal = observation(None, id="a", status="entered-in-error")

    assert after(wrong, withdrawal) is after(wrong, withdrawal, wrong) is None
    assert after(wrong, withdrawal, right, withdrawal) == after(wrong, bundle(right, withdrawal)) == 5


_JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from(["1000", "2026-13"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["value", "low", "code"]), inner),
    max_leaves=4,
)


def _holders(node):
    for key, each in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from _holders(each)


@given(st.integers(0, 200), _JUNK)
@settings(derandomize=True, deadline=None, max_examples=150)
def test_junk_anywhere_is_read_or_refused_and_never_crashes(place, junk):
    full = observation(subject={"reference": "Patient/7"}, referenceRange=[{"low": quantity(1), "high": quantity(2)}])
    resource = json.loads(json.dumps(bundle(PATIENT, full)))
    holders = list(_holders(resource))
    holder, key = holders[place % len(holders)]
    holder[key] = junk

    with suppress(LabsError):
        assert all(each.result.value.value >= 0 for each in read(resource).observed)
