"""Files to send. Each call makes a new study, since Isthmus would know one that it has seen."""

import csv
import shutil
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from tests.models.inputs.samples import encoded, rgb
from tests.support.mri import dwi_series
from tests.support.studies import image

B_VALUES = range(0, 1000, 100)
_DIFFERENT_IN_A_LOOP = 20


@cache
def labelled_frames(data: Path, split: str = "test") -> list[tuple[Path, str]]:
    """TN5000's frames with their labels, mixed, since a file's number tracks its label."""
    with (data / "tn5000" / "labels.csv").open(newline="") as file:
        rows = [(data / "tn5000" / row["file"], row["label"]) for row in csv.DictReader(file) if row["split"] == split]
    return [rows[place] for place in np.random.default_rng(0).permutation(len(rows))]


@cache
def _grey(data: Path, number: int) -> np.ndarray:
    with Image.open(labelled_frames(data)[number][0]) as picture:
        return np.asarray(picture.convert("L").resize((800, 600)))


def pictures(data: Path, folder: Path, count: int) -> list[Path]:
    return [Path(shutil.copy(path, folder)) for path, _ in labelled_frames(data)[:count]]


def stills(data: Path, folder: Path, count: int) -> list[Path]:
    study, paths = uid.generate_uid(), [folder / f"{number}.dcm" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(image(number + 1, pixels=_grey(data, number), study=study[:50]))
    return paths


def loop(data: Path, folder: Path, frames: int) -> list[Path]:
    """In JPEG, as scanners store them."""
    [path] = stills(data, folder, 1)
    different = [encoded(rgb(_grey(data, n)), "JPEG", subsampling="4:2:2") for n in range(_DIFFERENT_IN_A_LOOP)]
    made = dcmread(path)
    made.SOPClassUID, made.NumberOfFrames = uid.UltrasoundMultiFrameImageStorage, frames
    made.SamplesPerPixel, made.PhotometricInterpretation, made.PlanarConfiguration = 3, "YBR_FULL_422", 0
    made.PixelData = encapsulate(list(islice(cycle(different), frames)))
    made.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    made.save_as(path, enforce_file_format=True)
    return [path]


def diffusion_series(folder: Path, files: int) -> list[Path]:
    adc = np.full((files // len(B_VALUES), 128, 128), 1e-3)
    return dwi_series(folder, adc, B_VALUES, StudyInstanceUID=uid.generate_uid(), SeriesInstanceUID=uid.generate_uid())


def frame_dataset(frames: list[tuple[Path, str]], folder: Path) -> Path:
    for path, _ in frames:
        shutil.copy(path, folder)
    (folder / "labels.csv").write_text("".join(["file,label\n", *(f"{path.name},{label}\n" for path, label in frames)]))
    return folder
