import datetime
import tracemalloc
import zipfile

import openpyxl
import pytest

from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.labs import files
from isthmus.models.inputs.source import UnreadableError

CLEAN = "patient,age,TSH (mIU/L),size_mm\nA,46,<0.01,14.5\nB,61,1.677,8\n"
EXPECTED = [("A", 46, 0.01, 14.5), ("B", 61, 1.677, 8)]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "upload"
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8", newline="")
        else:
            book = openpyxl.Workbook()
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        assert files.holds_labs(path)
        return files.read_table_file(path)

    return read


def summary(reading):
    return [
        each.problem or (each.labs.patient_id, each.labs.age_years, each.labs.number("tsh"), each.labs.size_mm)
        for each in reading.entries
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffReport\r\nTSH\r\n\r\nMRN;AGE;tsh [µIU/mL];Size (cm)\r\nA;46;< 0,01;1,45\r\n;;;\r\nB;61;1,677;0,8\r\n",
        "Patient ID\tAge\tTSH\tTSH unit\tNodule size\rA\t46\t<0.01\tmU/L\t14.5 mm\rB\t61\t1.677\tmU/L\t8 mm",
        "id,patient,age,TSH,size_mm\n,,years,mIU/L,mm\n1,A,46,<0.01,14.5\n2,B,61,1.677,8\n",
        "Patient;Age;Test;Result;Unit\nA;46;TSH;<0,01;mIU/L\nB;61;TSH;1,677;mIU/L\nA;46;Size;14,5;mm\nB;61;Size;8;mm\n",
        {
            "Notes": [["Nothing here"]],
            "Ward 1": [["Export"], [], ["patient", "age", "TSH (mIU/L)", "size_mm"], ["A", 46, "<0,01", 14.5]],
            "Ward 2": [["patient", "age", "TSH (mIU/L)", "size_mm"], ["B", 61, 1.677, 8]],
        },
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, content):
    assert summary(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("C,50,-2,9", "TSH: “-2” is negative"),
        ("C,50,2,5,", "more cells"),
        ("C,,,", "no lab value"),
        ("Mean,53,1,9", "no patient"),
    ],
)
def test_a_bad_row_costs_that_row_alone(read, row, cause):
    reading = read(CLEAN.replace("\nB", f"\n{row}\nB"))

    first, bad, last = summary(reading)
    assert [first, last] == EXPECTED
    assert cause in bad
    assert reading.entries[1].place == "line 3"


def test_a_files_own_numbers_tell_thousands_from_decimals(read):
    def tg(content):
        return [entry.problem or entry.labs.number("tg") for entry in read(content).entries]

    assert tg("id;Tg (ng/mL)\nA;1.250\nB;0,5\n") == [1250, 0.5]
    assert tg("id;Tg (ng/mL)\nA;1.250\nB;0.5\n") == [1.25, 0.5]
    assert "ambiguous" in tg("id;Tg (ng/mL)\nA;1.250\nB;5\n")[0]
    typed, stored, date = tg({"S": [["id", "Tg (ng/mL)"], [1, "1,250"], [2, 0.5], [3, datetime.date(2026, 5, 1)]]})
    assert ("ambiguous" in typed, stored, "not a number" in date) == (True, 0.5, True)


@pytest.mark.parametrize("who", ["Patient", "Name", "Proband", "Date"])
def test_rows_of_different_patients_or_days_are_never_joined(read, who):
    reading = read(f"{who},Test,Value,Unit\n1,TSH,2,mIU/L\n2,FT4,14,pmol/L\n1,CEA,1,ng/mL\n1,Glucose,5,mmol/L\n")

    assert [list(entry.labs.tests) for entry in reading.entries] == [["tsh", "cea"], ["ft4"]]
    assert reading.unused == ["Glucose"]


def test_a_test_row_without_its_patient_is_sent_back(read):
    bad, good = read("Patient,Test,Value,Unit,Range\nA,TSH,2,mIU/L,0.3-4\n,FT4,14,pmol/L,\n").entries

    assert "names no patient" in bad.problem
    assert (list(good.labs.tests), good.labs.tests["tsh"].reference.low) == (["tsh"], 0.3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Test,Value,Unit\nTSH,2,mIU/L\nPatient: B,,\nFT4,14,pmol/L\n", "another patient"),
        ('id,age,note\nA,40,"open\nB,50,fine\n', "never closed"),
        ("id,age\n", "no row"),
        ("id,size_mm\n,cm\nA,2\n", "another unit"),
        pytest.param("id,age\n" + "A,40\n" * (files.MAX_PATIENTS + 1), "at most", id="long"),
    ],
)
def test_a_table_at_fault_as_a_whole_is_refused(read, content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(content)


def test_a_workbook_that_expands_too_far_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "book", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(21 * 2**20))

    with pytest.raises(UnreadableError, match="too large"):
        files.read_table_file(tmp_path / "book")


def test_intake_gives_each_row_its_own_source_and_leaves_other_text_alone(tmp_path):
    for name, text in {"a.csv": CLEAN, "b.json": '{"age": 40}', "c.json": '{"EchoTime": 1}', "d.txt": "Age"}.items():
        (tmp_path / name).write_text(text)

    sources = gather_sources(files_under([tmp_path]), tmp_path)

    assert [source.kind for source in sources] == ["labs", "labs", "labs", None, None]
    assert sources[1].name.endswith("a.csv, line 3")


def test_a_json_file_with_a_bad_value_says_why(tmp_path):
    (tmp_path / "a.json").write_text('{"age": 40, "tsh": 0.3}')

    [source] = gather_sources(files_under([tmp_path]), tmp_path)

    assert "TSH: the unit is missing" in source.problem


ONE_ROW, ONE_TEST = "TSH (mIU/L),size_mm\n2,14\n", "Test,Value,Unit\nTSH,2,mIU/L\n"


@pytest.mark.parametrize(
    "content",
    [
        f"Age: 9\n{ONE_ROW}",
        f"Patient:,17,Age:,9,Sex:,F\n\n{ONE_TEST}",
        f"Age (years),9\n{ONE_TEST}",
        f"Report\nAGE 108 months  Sex F\n{ONE_ROW}",
        f"{ONE_TEST}Age: 9 y,,\n",
        {"Labs": [["Age", 9], ["TSH (mIU/L)"], [2]]},
        {"Cover": [["Age", 9]], "Labs": [["TSH (mIU/L)"], [2]]},
    ],
)
def test_an_age_around_one_patients_table_is_read(read, content):
    [entry] = read(content).entries

    assert (entry.labs.age_years, entry.labs.number("tsh")) == (9, 2)


@pytest.mark.parametrize(
    "content",
    [
        f"Children aged 5-17\n{ONE_ROW}",
        f"Age: 30 weeks\n{ONE_ROW}",
        f"A 9-year-old girl\n{ONE_ROW}",
        f"DOB: 2018-03-01\n{ONE_TEST}",
        f"Age: 9\n{ONE_ROW}3,8\n",
        f"{ONE_ROW}Age: 9\n",
        f"{ONE_TEST}Date of birth,2018-03-01,\n",
        "Age: 9\nage,TSH (mIU/L)\n40,2\n",
        "Age/Sex,TSH (mIU/L)\n9/F,2\n",
        "Patient DOB (dd/mm/yyyy),TSH (mIU/L)\n01/03/2018,2\n",
    ],
)
def test_an_age_that_cannot_be_read_is_never_passed_over(read, content):
    entries = read(content).entries

    assert not any(entry.labs for entry in entries)
    assert entries[0].problem.startswith("Age: ")


def test_a_title_that_tells_no_patients_age_changes_nothing(read):
    assert summary(read(f"Adults aged 18 and over\n{CLEAN}")) == EXPECTED
    assert summary(read(f"Page 1 of 2, average of 3 runs, age-adjusted ranges\n{ONE_ROW}")) == [(None, None, 2, 14)]


def test_rows_past_the_limit_are_not_built(read):
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match="20,000 rows"):
            read("id,age\n" + "A\n" * 500_000)
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()
