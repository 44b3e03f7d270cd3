import pytest

from isthmus.models.guidelines.outcomes import bethesda_category, ground_truth, pathology_diagnosis


@pytest.mark.parametrize(
    ("text", "numeral"),
    [
        ("Unsatisfactory", "I"),
        ("non-diagnostic", "I"),
        ("Bethesda 2", "II"),
        ("benign", "II"),
        ("FLUS", "III"),
        ("iii: AUS/FLUS", "III"),
        ("Suspicious for a follicular neoplasm", "IV"),
        ("Category V", "V"),
        ("suspicious for malignancy", "V"),
        ("VI", "VI"),
        ("II malignant", None),
        ("suspicious", None),
        ("VII", None),
        ("I/II", None),
        ("V-I", None),
        ("", None),
    ],
)
def test_bethesda_takes_numerals_and_older_names(text, numeral):
    assert bethesda_category(text) == numeral


def test_a_diagnosis_is_known_by_key_or_name():
    found = [pathology_diagnosis(text) for text in ("papillary", "Papillary carcinoma", "follicular")]

    assert found == ["papillary", "papillary", None]


@pytest.mark.parametrize(
    ("cytology", "pathology", "truth"),
    [
        ("", "", None),
        *[(each, "", None) for each in ("I", "III", "IV", "V")],
        ("II", "", "benign"),
        ("VI", "", "malignant"),
        ("II I", "", "benign"),
        ("III II", "", "benign"),
        ("II III", "", None),
        ("V II", "", None),
        ("II VI", "", "malignant"),
        ("VI II", "", None),
        ("II", "papillary", "malignant"),
        ("VI", "follicular_adenoma", "benign"),
        ("VI", "niftp", None),
        ("", "follicular_adenoma papillary", None),
    ],
)
def test_what_counts_as_ground_truth(cytology, pathology, truth):
    assert ground_truth(cytology=cytology.split(), pathology=pathology.split()) == truth
