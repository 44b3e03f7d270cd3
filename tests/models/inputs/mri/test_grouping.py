import random
import zipfile

import nibabel
import pytest

from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.mri.exam import read_exam
from tests.support.mri import block_mask, paper_exam


@pytest.fixture
def gather(tmp_path):
    return lambda *paths, **how: gather_sources(files_under(paths), tmp_path / "scratch", **how)


def test_loose_files_folders_and_zips_in_any_order_make_one_exam(tmp_path, gather):
    paths = paper_exam(tmp_path / "exam")
    [whole] = gather(tmp_path / "exam")
    random.Random(0).shuffle(paths)
    with zipfile.ZipFile(tmp_path / "some.zip", "w") as archive:
        for number, path in enumerate(paths[:7]):
            archive.write(path, f"IM{number}")

    [mixed] = gather(*paths[7:12], tmp_path / "some.zip", *paths[12:])

    assert (whole.name, whole.kind, len(mixed.files)) == (str(tmp_path / "exam"), "mri", 16)
    for one, other in zip(read_exam(whole.files).series, read_exam(mixed.files).series, strict=True):
        assert (one.volumes == other.volumes).all()


@pytest.mark.parametrize("other", [{"PatientID": "B"}, {"PatientName": "Other"}, {"StudyInstanceUID": "1.9"}])
def test_other_patients_and_studies_never_join_and_a_mask_between_them_joins_neither(tmp_path, gather, other):
    paper_exam(tmp_path / "all" / "a")
    paper_exam(tmp_path / "all" / "b", **other)
    nibabel.save(block_mask(), tmp_path / "mask.nii")
    assert [len(each.files) for each in gather(tmp_path / "all", tmp_path / "mask.nii")] == [16, 16, 1]
    assert [len(each.files) for each in gather(tmp_path / "all" / "a", tmp_path / "mask.nii")] == [17]


def test_each_series_folder_has_its_own_line_even_as_a_copy(tmp_path, gather):
    paper_exam(tmp_path / "a")
    paper_exam(tmp_path / "b")
    names = [each.name for each in gather(tmp_path / "a", tmp_path / "b" / "t2", each_series=True)]
    assert names == [str(tmp_path / folder) for folder in ("a/dwi", "a/t2", "b/t2")]


def test_nifti_goes_by_folder_and_takes_its_sidecars(tmp_path, gather):
    for name in ("one/anat/t2.nii", "one/dwi/scan.nii.gz", "two/scan.nii"):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        nibabel.save(block_mask(), path)
    for name in ("one/dwi/scan.bval", "one/dwi/scan.bvec", "one/dwi/scan.json", "two/other.bval"):
        (tmp_path / "in" / name).write_text("{}" if name.endswith("json") else "0 500")

    one, stray, two = gather(tmp_path / "in")

    assert (len(one.files), len(two.files)) == (5, 1)
    assert "no NIfTI file of the same name" in stray.problem


def test_a_nifti_file_named_alone_brings_its_b_values(tmp_path, gather):
    nibabel.save(nibabel.concat_images([block_mask()] * 2), image := tmp_path / "dwi.nii.gz")
    (b_values := tmp_path / "dwi.bval").write_text("0 800")
    (tmp_path / "other.bval").write_text("0 500")

    for paths in ([image], [b_values, image]):
        [source] = gather(*paths, each_series=True)
        assert (source.name, len(source.files)) == (str(image), 2)
        assert read_exam(source.files).series[0].b_values == [0, 800]
