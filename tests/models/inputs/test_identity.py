import itertools
import random
from datetime import date

import pytest

from isthmus.models.inputs.identity import Identity, contradiction, identity_of, is_placeholder, people_in
from isthmus.models.inputs.source import NamedFile, Source
from tests.support.patients import header

BORN = date(1970, 5, 1)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "file").write_bytes(content)
        return identity_of(Source(name="file", kind="ultrasound", files=(NamedFile(name="file", path=path),)))

    return read


@pytest.mark.parametrize(
    ("character_set", "stored", "shown"),
    [
        ("ISO_IR 100", "Müller^Jörg", "Müller Jörg"),
        ("ISO_IR 101", "Łącki^Žofie", "Łącki Žofie"),
        ("ISO_IR 144", "Иванова^Анна", "Иванова Анна"),
        ("ISO_IR 126", "Διονυσιος", "Διονυσιος"),
        ("ISO_IR 127", "قباني^لنزار", "قباني لنزار"),
        ("GB18030", "Wang^XiaoDong=王^小东", "Wang XiaoDong / 王 小东"),
        (["", "ISO 2022 IR 87"], "=山田^太郎=やまだ^たろう", "山田 太郎 / やまだ たろう"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong==홍^길동", "Hong Gildong / 홍 길동"),
    ],
)
def test_a_name_is_read_in_any_character_set(read, character_set, stored, shown):
    assert read(header(SpecificCharacterSet=character_set, PatientName=stored)).name == shown


@pytest.mark.parametrize(
    "text",
    ["ANON", "Anonymous", "anonymized", "ANON0000", "Anonymous Patient", "0", "000-00", "N/A", "-", "???", "XXXX",
     "UNKNOWN", "NoID", "PatientID", "de-identified", "(none)", "No Name"],
)  # fmt: skip
def test_placeholders(text):
    assert is_placeholder(text)


@pytest.mark.parametrize("text", ["ANON17", "007", "100", "X1", "Anon-a8f3", "Na Li", "De Luca", "Nolan", "王"])
def test_pseudonyms_and_short_names_are_no_placeholders(text):
    assert not is_placeholder(text)


@pytest.mark.parametrize("born", ["19000101", "00010101", "20200302", "29990101"])
def test_an_anonymised_file_states_only_its_date(read, born):
    tags = {"PatientID": "ANON", "IssuerOfPatientID": "H", "PatientName": "Anonymous^^", "PatientBirthDate": born}
    assert read(header(StudyDate="20200302", **tags)) == Identity(exam_date=date(2020, 3, 2))


def test_a_picture_or_a_damaged_file_states_nothing(read):
    assert read(b"\x89PNG\r\n\x1a\n") == read(b"\0" * 128 + b"DICM\x02\0\0\0ZZ\xff") == Identity()


@pytest.mark.parametrize(
    ("one", "other", "differing"),
    [
        ({"name": "Müller Jörg"}, {"name": "JOERG MULLER"}, None),
        ({"name": "Example Anna Maria"}, {"name": "Example, Anna"}, None),
        ({"name": "Example Anna"}, {"name": "Example Mary"}, "name"),
        ({"name": "Example Anna", "birth_date": BORN}, {"name": "Married Anna", "birth_date": BORN}, None),
        ({"name": "Example Anna", "birth_date": BORN}, {"name": "Sample Mary", "birth_date": BORN}, "name"),
        ({"birth_date": BORN}, {"birth_date": date(1970, 1, 5)}, "birth date"),
        ({"birth_date": BORN}, {"age_years": 30, "exam_date": date(2020, 1, 1)}, "age"),
        ({"birth_date": BORN}, {"age_years": 49, "exam_date": date(2020, 1, 1)}, None),
        ({"sex": "female"}, {"sex": "male"}, "sex"),
        ({"sex": "female"}, {"sex": "other"}, None),
        ({"issuer": "North"}, {"issuer": "South"}, "issuer"),
        ({"issuer": "North"}, {"issuer": "NORTH"}, None),
        ({"issuer": "North"}, {}, None),
    ],
)
def test_what_tells_two_people_with_one_id_apart(one, other, differing):
    one, other = Identity(identifier="7", **one), Identity(identifier="7", **other)
    assert contradiction(one, other) == contradiction(other, one) == differing


def test_an_id_and_a_bare_name_are_not_taken_for_one_person():
    assert len(people_in([Identity(identifier="7"), Identity(name="Example Anna")], at_most=9)) == 2


def test_no_order_of_files_joins_two_that_contradict_each_other():
    generator = random.Random(0)
    values = {"identifier": "12", "issuer": "NS", "name": "AB", "birth_date": [BORN, date(1980, 1, 1)]}
    for _ in range(300):
        files = [Identity(**{key: generator.choice([None, *each]) for key, each in values.items()}) for _ in range(5)]
        for person in people_in(files, at_most=9):
            assert not any(contradiction(files[a], files[b]) for a, b in itertools.combinations(person.members, 2))
