import cv2
import numpy as np
import pytest

from isthmus.models.geometry import Box
from isthmus.models.inputs.labs.numbers import Notation
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.table import Row
from isthmus.models.simulation.labs import simulate_labs
from isthmus.models.simulation.mri import write_mri_dataset
from isthmus.models.simulation.slide_dataset import write_slide_dataset
from isthmus.models.training.curation.checking import Entry, check_row, kind_of
from isthmus.models.training.curation.freezing import freeze
from isthmus.models.training.curation.likeness import alike_groups, look_of
from isthmus.models.training.curation.samples import READERS, labs_cells
from isthmus.models.training.dataset import Case, read_dataset, read_listing
from isthmus.models.training.recipes.mri_cnn.cases import read_case
from tests.models.inputs.samples import dicom, encoded, through_jpeg
from tests.support.datasets import texture, written


def entry(line, *, label, patient, split, content):
    """Of a row that is its own input."""
    blank = dict.fromkeys(["folder", "file", "mask", "box"])
    case = Case(line=line, label=label, patient=patient, split=split, source="", further={"n": str(line)}, **blank)
    return Entry(row=Row(line, {}), case=case, content=content)


@pytest.mark.parametrize("splitting", ["keep", "extend", "draw"])
@pytest.mark.parametrize("seed", range(8))
def test_no_patient_or_content_ever_stands_on_two_sides(seed, splitting):
    rng = np.random.default_rng(seed)
    entries = [
        entry(
            line,
            label=str(rng.choice(["benign", "malignant"])),
            patient=f"{rng.choice(['p', 'P'])}{rng.integers(60)}",
            split=rng.choice(["train", "val", "test", None, None]),
            content=str(rng.integers(300)),
        )
        for line in range(80)
    ]
    given = {each.row.line: each.case.split for each in entries}
    freeze(entries, splitting, 0.3)
    kept = [each for each in entries if each.verdict == "kept"]
    sides = {(each.case.patient.lower(), each.case.split) for each in kept}
    assert len(sides) == len(dict(sides)) > 20
    assert set(dict(sides).values()) == {"train", "val", "test"}
    assert len({each.content for each in kept}) == len(kept)
    if splitting != "draw":
        assert all(each.case.split == "train" for each in kept if given[each.row.line] == "train")


def test_a_scan_is_known_again_after_jpeg_scaling_or_a_calliper():
    first = texture(0, (240, 320))
    smooth = cv2.GaussianBlur(first, (0, 0), 3)
    marked = cv2.drawMarker(smooth.copy(), (100, 100), 255, cv2.MARKER_CROSS, 5)
    pictures = [smooth, texture(1), through_jpeg(smooth), cv2.resize(smooth, (200, 150)), texture(2), marked]
    assert alike_groups(np.array([*map(look_of, pictures)])).tolist() == [0, 1, 0, 0, 4, 0]


@pytest.mark.parametrize("seed", range(10))
def test_lab_values_read_back_as_they_were_written(seed):
    typed = {"Tg (ng/mL)": "<0.04", "calcitonin (pg/mL)": "1.1250", "left_node_mm": "0", "tirads": "4a"}
    labs = read_columns(simulate_labs(seed, malignant=bool(seed % 2)) | typed)
    again = read_columns(labs_cells(labs), Notation("."))
    assert again.model_dump(exclude={"tests"}) == labs.model_dump(exclude={"tests"})
    assert {key: str(each) for key, each in again.tests.items()} == {key: str(each) for key, each in labs.tests.items()}


def test_an_exported_box_and_mask_still_lie_on_the_nodule_with_square_pixels(tmp_path):
    screen, mask = np.zeros((200, 240), np.uint8), np.zeros((200, 240), np.uint8)
    screen[50:150, 60:180] = texture(0, (100, 120))
    nodule = Box(100, 80, 120, 90)
    nodule.crop(screen)[:] = nodule.crop(texture(1, (200, 240))) // 16 + 235
    nodule.crop(mask)[:] = 255
    files = {"a.dcm": dicom(screen, PixelAspectRatio=[2, 1]), "m.png": encoded(mask)}
    files["labels.csv"] = b"file,label,mask,xmin,ymin,xmax,ymax\na.dcm,benign,m.png,100,80,120,90"
    (case,) = read_dataset(written(tmp_path, files)).cases
    cells = READERS["ultrasound"](case).write(tmp_path)
    scan, outlined = (cv2.imread(str(tmp_path / cells[name]), cv2.IMREAD_GRAYSCALE) for name in ("file", "mask"))
    box = Box(*(int(cells[name]) for name in Box._fields))
    assert scan.shape == pytest.approx((200, 120), abs=8)
    assert (box.width, box.height) == (20, 20)
    assert box.crop(scan).mean() > 230
    assert box.crop(outlined).all()
    assert np.count_nonzero(outlined) == box.area


def test_an_exported_mri_exam_gives_the_same_signals_under_its_mask(tmp_path):
    listing = read_listing(write_mri_dataset(tmp_path / "exams", patients=1))
    assert kind_of(listing, tmp_path) == "mri"
    case = listing.case(listing.table.rows[0])
    (out := tmp_path / "out").mkdir()
    cells = READERS["mri"](case).write(out) | {"label": "benign"}
    (out / "labels.csv").write_text(f"{','.join(cells)}\n{','.join(cells.values())}")
    (before, mask), (after, new_mask) = read_case(case), read_case(read_dataset(out).cases[0])
    assert np.array_equal(before.diffusion_under(mask)[1], after.diffusion_under(new_mask)[1])
    assert np.array_equal(before.t2.volumes, after.t2.volumes)
    assert new_mask.volume_ml == pytest.approx(mask.volume_ml)


def test_microscope_photographs_are_known_as_slides_and_keep_their_scale(tmp_path):
    write_slide_dataset(tmp_path, patients=3, paired=True)
    listing = read_listing(tmp_path)
    assert kind_of(listing, tmp_path) == "slide"
    checked, picture = check_row(listing, listing.table.rows[0], "slide")
    cells = READERS["slide"](checked.case).write(tmp_path)
    assert picture.ndim == 3
    assert float(cells["micronsperpixel"]) == float(checked.case.further["micronsperpixel"])
    assert float(cells["sizemm"]) == float(checked.case.further["sizemm"])
