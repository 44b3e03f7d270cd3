from collections import Counter

import pytest

from isthmus.models.geometry import Box
from isthmus.models.training.dataset import DatasetError, read_dataset
from isthmus.models.training.splits import assign_folds, complete_splits
from tests.support.datasets import written


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "images").mkdir()

    def read(text, files=2):
        for number in range(files):
            (tmp_path / "images" / f"{number}.png").write_text(str(number))
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_dataset(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,label,split,xmin,ymin,xmax,ymax\nimages/0.png,benign,val,1,2,30,40\n",
        "\ufeffFile;Label;Split;X min;Y min;X max;Y max\r\n"
        "images\\0.png;Benign;Validation;1,0;2,0;30,0;40,0\r\n;;;\r\n",
        "Thyroid study, 2026\n\nFILE\tLABEL\tSPLIT\tx_min\ty_min\tx_max\ty_max\n\n"
        "./images/0.png\t BENIGN \tVAL\t1\t2\t30\t40",
        'label, split, xmax, ymax, xmin, ymin, file,\n"benign", val, 30.0, 40.0, 1.0, 2.0, "images/0.png",\n',
    ],
)
def test_labels_read_the_same_however_they_were_saved(dataset, text):
    (case,) = dataset(text).cases
    assert (case.file.name, case.label, case.split, case.box) == ("0.png", "benign", "val", Box(1, 2, 30, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,class\nimages/0.png,benign", "no header row"),
        ("file,label\n", "no cases"),
        ("file,label\nimages/9.png,benign", "Line 2 .* no file images/9.png"),
        ("file,label\n../0.png,benign", "outside"),
        ("file,label\nimages/0.png,", "no label"),
        ("file,label,split\nimages/0.png,benign,holdout", "use train, val or test"),
        ("file,label,xmin,ymin,xmax,ymax\nimages/0.png,benign,5,5,2,9", "xmin < xmax"),
        ("file,label,xmin,ymin,xmax,ymax\nimages/0.png,benign,1,1,nan,", "four numbers"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(dataset, text, message):
    with pytest.raises(DatasetError, match=message):
        dataset(text)


@pytest.mark.parametrize("cell", ["IMAGES/0.PNG", "0.png", "0"])
def test_a_file_is_found_in_any_letter_case_or_by_its_name_alone(dataset, cell):
    (case,) = dataset(f"Filename;Label;Patient ID\r{cell};Be\u0301nin;p7\r").cases
    assert (case.file.parts[-2:], case.label, case.patient) == (("images", "0.png"), "b\u00e9nin", "p7")


def test_a_name_that_two_files_have_is_not_guessed(dataset, tmp_path):
    written(tmp_path, {"masks/0.png": b"mask"})
    with pytest.raises(DatasetError, match=r"may be images/0\.png or masks/0\.png"):
        dataset("file,label\n0.png,benign")


def test_folders_name_the_class_the_split_and_the_patient(tmp_path):
    names = ["Train/Benign/p1/a.png", "Train/Benign/p1/a_mask.png", "malignant/test/b.png", "malignant/images/c.png"]
    litter = ["README.txt", "malignant/.DS_Store", "malignant/Thumbs.db"]
    written(tmp_path, {f"wrapped/{name}": b"x" for name in names + litter})
    cases = read_dataset(tmp_path).cases
    assert {(c.file.name, c.label, c.split, c.patient, c.mask and c.mask.name) for c in cases} == {
        ("a.png", "benign", "train", "p1", "a_mask.png"),
        ("b.png", "malignant", "test", None, None),
        ("c.png", "malignant", None, None, None),
    }


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["images/a.png", "masks/a.png"], "images is no class"),
        (["benign/a.png", "b.png"], "no labels.csv"),
        (["one/labels.csv", "two/labels.csv"], "several tables"),
    ],
)
def test_folders_that_are_no_classes_are_not_taken_for_them(tmp_path, names, message):
    with pytest.raises(DatasetError, match=message):
        read_dataset(written(tmp_path, dict.fromkeys(names, b"x")))


def three_frames_each(patients):
    rows = [f"images/{n}.png,{'malignant' if n // 3 % 4 else 'benign'},p{n // 3}" for n in range(3 * patients)]
    return ["file,label,patient", *rows]


def test_drawn_splits_keep_patients_whole_and_ignore_the_rows_order(dataset):
    header, *rows = three_frames_each(40)
    forward, backward = (
        {case.file.name: case for case in complete_splits(dataset("\n".join([header, *each]), 120)).cases}
        for each in (rows, rows[::-1])
    )
    assert len({(case.patient, case.split) for case in forward.values()}) == 40
    assert Counter(case.split for case in forward.values()) == {"train": 84, "val": 18, "test": 18}
    assert len({(case.label, case.split) for case in forward.values()}) == 6
    assert all(case.split == backward[name].split for name, case in forward.items())


def test_folds_keep_patients_whole_and_share_out_the_classes(dataset):
    cases = dataset("\n".join(three_frames_each(20)), 60).cases
    placed = list(zip(cases, assign_folds(cases, 5), strict=True))
    assert len({(case.patient, fold) for case, fold in placed}) == 20
    assert Counter(fold for case, fold in placed if case.label == "benign") == dict.fromkeys(range(5), 3)


@pytest.mark.parametrize("second", ["images/1.png,benign,a,test", "images/0.png,benign,b,test"])
def test_a_patient_or_a_file_on_both_sides_of_a_given_split_is_refused(dataset, second):
    with pytest.raises(DatasetError, match="Lines 2 and 3"):
        complete_splits(dataset(f"file,label,patient,split\nimages/0.png,benign,a,train\n{second}"))
