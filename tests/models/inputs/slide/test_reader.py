import zipfile
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from isthmus.models.analysis import analyse, inspect
from isthmus.models.geometry import Box
from isthmus.models.inputs import limits
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.slide import whole
from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.request import Request
from isthmus.models.simulation.slides import simulate_field, write_whole_slide
from isthmus.models.simulation.ultrasound import simulate_thyroid_frame
from tests.needs import need_torch, shared_data
from tests.support.slides import photograph, write_dicom_level

need_torch()  # tifffile comes with it.
FIELD = simulate_field(0, papillary_share=0.5, size=(512, 384))
LABEL = np.full((64, 64, 3), (0, 255, 0), np.uint8)


def sources(path):
    return gather_sources(files_under([path]), path.parent / "scratch")


def inspected(path):
    [source] = sources(path)
    return inspect(source)


@pytest.mark.parametrize(("name", "size"), [("CMU-1-Small-Region.svs", (2220, 2967)), ("sm_image.dcm", (50, 50))])
def test_real_slides_give_their_scale(name, size):
    read = inspected(shared_data(f"formats/slides/{name}"))

    assert (read.kind, read.status, read.microns_per_pixel, read.size) == ("slide", "ok", 0.499, size)


def test_without_a_model_a_real_slide_is_shown_and_measured_but_its_label_is_not(tmp_path):
    [source] = sources(shared_data("formats/slides/CMU-1-Small-Region.svs"))

    result = analyse(source, {}, Request(derived_folder=tmp_path))

    assert (result.status, result.opinions) == ("ok", [])
    assert [each.task for each in result.unanswered] == ["histology", "fusion"]
    assert result.tissue_mm2 == pytest.approx(0.5, abs=0.08)
    [picture] = tmp_path.iterdir()
    assert np.divide(*Image.open(picture).size) == pytest.approx(2220 / 2967, abs=0.001)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "BMP"])
@pytest.mark.parametrize(("dpi", "microns"), [(72, None), (300, None), (7500, None), (50_800, 0.5)])
def test_a_photograph_has_a_pixel_size_only_if_its_resolution_is_a_microscopes(tmp_path, file_format, dpi, microns):
    (path := tmp_path / "field").write_bytes(photograph(0.5, file_format=file_format, dpi=(dpi, dpi)))

    read = inspected(path)

    assert (read.kind, read.whole_slide, read.microns_per_pixel) == ("slide", False, pytest.approx(microns, abs=1e-4))


def test_a_pyramid_with_a_printers_resolution_has_no_pixel_size(tmp_path):
    write_whole_slide(path := tmp_path / "slide", FIELD, microns_per_pixel=25_400 / 72)

    assert (inspected(path).whole_slide, inspected(path).microns_per_pixel) == (True, None)


def test_a_tiled_ultrasound_picture_stays_ultrasound(tmp_path):
    import tifffile

    tifffile.imwrite(path := tmp_path / "scan.tiff", simulate_thyroid_frame(0)[0], tile=(128, 128))

    assert inspected(path).kind == "ultrasound"


def test_a_pyramid_of_something_else_is_refused(tmp_path):
    from skimage import data

    write_whole_slide(path := tmp_path / "cat.tiff", data.chelsea())

    assert analyse(*sources(path), {}, Request()).status == "refused"


@pytest.mark.parametrize("seed", range(6))
def test_any_box_at_any_size_shows_the_same_place_whatever_the_blocks(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(whole, "_BLOCK_SIDE_PX", 100)
    y, x = np.mgrid[:1024, :1024] // 4
    write_whole_slide(path := tmp_path / "slide", np.dstack([x, y, x]).astype(np.uint8))
    rng = np.random.default_rng(seed)
    (left, top), (width, height), size = rng.integers(0, 400, 2), rng.integers(100, 600, 2), rng.integers(20, 300, 2)

    with closing(open_slide([path])) as slide:
        pixels = slide.read(Box(*map(int, (left, top, left + width, top + height))), tuple(map(int, size)))

    assert pixels[5, :, 0] == pytest.approx((left + (np.arange(size[0]) + 0.5) * width / size[0]) / 4, abs=4)
    assert pixels[:, 5, 1] == pytest.approx((top + (np.arange(size[1]) + 0.5) * height / size[1]) / 4, abs=4)


def test_the_files_of_a_dicom_series_make_one_slide_without_its_label(tmp_path):
    folder = tmp_path / "export"
    write_dicom_level(folder / "a", LABEL, series="1.2.3", flavour="LABEL")
    write_dicom_level(folder / "b", FIELD[::2, ::2], series="1.2.3", microns=0.5, PatientAge="012Y")
    write_dicom_level(folder / "c", FIELD[:128, :128], series="1.2.4", microns=1.0)
    write_dicom_level(folder / "d", FIELD, series="1.2.3", microns=0.25, PatientAge="012Y")

    first, second = sources(folder)

    assert [(inspect(each).size, inspect(each).microns_per_pixel) for each in (first, second)] == [
        ((512, 384), 0.25),
        ((128, 128), 1.0),
    ]
    with closing(open_slide([file.path for file in first.files])) as slide:
        assert (slide.overview(lambda share: None) == FIELD).all()
        assert slide.patient.age_years == 12


@pytest.mark.parametrize("flavour", ["LABEL", "OVERVIEW"])
def test_a_label_alone_is_not_read(tmp_path, flavour):
    read = inspected(write_dicom_level(tmp_path / "label", LABEL, series="1.2.3", flavour=flavour))

    assert read.status == "unreadable"
    assert "never shown" in read.reason


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_slide_gives_a_result_and_never_an_error(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "slide"
    write_whole_slide(path, FIELD) if seed % 2 else write_dicom_level(path, FIELD, series="1.2.3")
    content = path.read_bytes()
    path.write_bytes(content[: rng.integers(200, len(content) // 2)])

    result = analyse(*sources(path), {}, Request())

    assert result.status == "unreadable"
    assert "damaged" in result.reason


def test_only_a_slide_may_pass_the_usual_file_size_and_it_has_limits_of_its_own(tmp_path, monkeypatch):
    write_whole_slide(slide := tmp_path / "slide", FIELD)
    Image.fromarray(FIELD).save(picture := tmp_path / "picture.tiff")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with zipfile.ZipFile(packed := tmp_path / "slide.zip", "w") as archive:
        archive.write(slide, "slide")

    assert inspected(slide).status == inspected(packed).status == "ok"
    assert "too large" in inspected(picture).reason
    for limit in ("MAX_SLIDE_PIXELS", "MAX_SLIDE_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, 2000)
            assert "too large" in inspected(slide).reason
