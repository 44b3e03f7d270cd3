import errno
import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from pydicom import uid

from isthmus.models.inputs import limits
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.source import NamedFile
from tests.models.inputs.samples import dicom, encoded

PIXELS = np.arange(64 * 64).reshape(64, 64).astype(np.uint8)
PNG = encoded(PIXELS)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def gather(tmp_path):
    def gather_contents(contents):
        files = [NamedFile(name=name, path=tmp_path / f"upload-{n}") for n, name in enumerate(contents)]
        for file in files:
            file.path.write_bytes(contents[file.name])
        return gather_sources(files, tmp_path / "scratch")

    return gather_contents


def test_sources_keep_upload_order_and_are_told_apart_by_content(gather):
    exam = zipped({"b/2": dicom(PIXELS), "notes.png": b"some notes", "a.txt": PNG})
    sources = gather({"z.dcm": PNG, "exam.jpg": exam, "a.zip": PNG})

    assert [(source.name, source.kind) for source in sources] == [
        ("z.dcm", "ultrasound"),
        ("exam.jpg/b/2", "ultrasound"),
        ("exam.jpg/notes.png", None),
        ("exam.jpg/a.txt", "ultrasound"),
        ("a.zip", "ultrasound"),
    ]
    assert sources[3].files[0].path.read_bytes() == PNG


def test_litter_in_a_zip_is_skipped(gather):
    litter = ["__MACOSX/a.png", "x/._a.png", "x/.DS_Store", "x\\Thumbs.db", "DICOMDIR", "folder/"]
    sources = gather({"e.zip": zipped(dict.fromkeys([*litter, "a.png"], PNG))})
    assert [source.name for source in sources] == ["e.zip/a.png"]


def test_a_member_name_never_becomes_a_path(gather, tmp_path):
    sources = gather({"e.zip": zipped({"../../out.png": PNG, "/out.png": PNG})})
    assert [source.files[0].path.resolve().parents[1] for source in sources] == [tmp_path / "scratch"] * 2


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "a PDF document"),
        (b"\0\0\0\x18ftypmp42", "a video"),
        (b"BMI of the patient, in kg/m2", "not supported"),
        (zipped({}), "zip is empty"),
        (zipped({".DS_Store": b"x"}), "zip is empty"),
        (zipped({"a.png": PNG})[:-30], "zip is damaged"),
        (zipped({"in.zip": zipped({"a.png": PNG})}), "zip inside a zip"),
        (zipped({"a.png": PNG}, zipfile.ZIP_BZIP2), "compression is not supported"),
        (zipped({"a": bytes(limits.EXPANSION_ALWAYS_ALLOWED_BYTES + 1)}), "too large once unpacked"),
        (zipped(dict.fromkeys(map(str, range(limits.MAX_ZIP_MEMBERS + 1)), b"")), "too many files"),
        (dicom(PIXELS, Modality="CT", SOPClassUID=uid.CTImageStorage), "a CT image"),
        (dicom(PIXELS, Modality="SR", SOPClassUID=uid.ComprehensiveSRStorage), "a structured report"),
        (dicom(PIXELS, Modality="", SOPClassUID=uid.CTImageStorage), "CT Image Storage"),
        (dicom(PIXELS, syntax=uid.DeflatedExplicitVRLittleEndian), "encoding (Deflated"),
        (dicom(PIXELS)[:140], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_says_why_and_costs_only_itself(gather, content, reason):
    bad, good = gather({"bad": content, "good": PNG})
    assert bad.kind is None
    assert reason in bad.problem
    assert (good.kind, good.problem) == ("ultrasound", None)


@pytest.mark.parametrize(("marker", "offset", "reason"), [(b"PK\x01\x02", 8, "encrypted"), (b"\x89PNG", 40, "damaged")])
def test_a_bad_member_costs_only_itself(gather, marker, offset, reason):
    archive = bytearray(zipped({"bad.png": PNG, "good.png": PNG}, zipfile.ZIP_STORED))
    archive[archive.index(marker) + offset] ^= 1
    bad, good = gather({"e.zip": archive})
    assert reason in bad.problem
    assert good.kind == "ultrasound"


def test_a_full_disk_fails_the_upload_and_is_not_blamed_on_a_member(gather, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(shutil, "copyfileobj", fill)
    with pytest.raises(OSError, match="No space"):
        gather({"e.zip": zipped({"a.png": PNG})})


def test_the_zips_of_an_upload_share_one_allowance(gather):
    half = zipped(dict.fromkeys(map(str, range(limits.MAX_ZIP_MEMBERS // 2 + 1)), b""))
    *_, last = gather({"1.zip": half, "2.zip": half})
    assert last.name == "2.zip"
    assert "too many files" in last.problem


def test_an_oversized_file_is_refused_unread(gather, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(PNG) - 1)
    sources = gather({"a.png": PNG, "e.zip": zipped({"a": bytes(10_000)})})
    assert ["file is too large" in source.problem for source in sources] == [True, True]


def test_a_secondary_capture_may_be_ultrasound(gather):
    (source,) = gather({"sc": dicom(PIXELS, Modality="OT", SOPClassUID=uid.SecondaryCaptureImageStorage)})
    assert source.kind == "ultrasound"


def test_paths_keep_their_names_and_folders_are_walked_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("exam/a").mkdir(parents=True)
    Path("bare").mkdir()
    for name in ("z.png", "exam/b.png", "exam/a/c.png", "exam/.DS_Store"):
        Path(name).write_bytes(PNG)

    sources = gather_sources(files_under([Path(each) for each in ("z.png", "gone", "exam", "bare")]), tmp_path)

    assert [source.name for source in sources] == ["z.png", "gone", "exam/a/c.png", "exam/b.png", "bare"]
    assert "no such file" in sources[1].problem
    assert "holds no files" in sources[4].problem


def test_a_plain_picture_loads_neither_pydicom_nor_scipy(tmp_path):
    (tmp_path / "a").write_bytes(PNG)
    script = """
import pathlib, sys
from isthmus.models.inputs import intake
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
here = pathlib.Path()
read_ultrasound(intake.gather_sources(intake.files_under([here]), here)[0].files[0].path)
assert not {"pydicom", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_zip_with_a_huge_directory_is_never_listed(gather, monkeypatch):
    archive = zipped({f"{number:01000}": b"" for number in range(limits.MAX_ZIP_MEMBERS + 1)})
    monkeypatch.setattr(zipfile, "ZipFile", lambda *_: pytest.fail("It was opened."))
    assert "too many files" in gather({"e.zip": archive})[0].problem


def test_the_tables_of_an_upload_share_one_allowance(gather):
    book = zipped({"xl/workbook.xml": bytes(limits.MAX_LABS_BYTES // 2 + 1)})
    first, second = gather({"1.xlsx": book, "2.xlsx": book})
    assert ("damaged" in first.problem, "tables of one upload" in second.problem) == (True, True)


def test_endless_tags_are_not_read_to_their_end(gather):
    whole = dicom(PIXELS)
    modality = whole.index(b"\x08\0\x60\0CS")
    (source,) = gather({"a": whole[:modality] + b"\x08\0\x54\0AE\0\0" * 500_000 + whole[modality:]})
    assert "damaged" in source.problem
