"""Simulated neck MRI: a T2 volume, a diffusion series and a mask, as NIfTI files. They show no patient."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from isthmus.models.inputs.mri.grid import Grid, transformed
from isthmus.models.inputs.mri.nifti import write_nifti

B_VALUES = (0, 500, 1000, 1500)
FIELD_MM = (48, 120, 120)  # Head to foot, front to back, right to left.
NODULE_ADC = {False: 2.0e-3, True: 0.9e-3}  # In mm²/s, by malignancy: the planted signal.
# `Run.settings` under which `mri-cnn` learns that signal in seconds.
QUICK_SETTINGS = {"slices": 10, "side": 16, "epochs": 20}


@dataclass(frozen=True, kw_only=True)
class _Nodule:
    centre: np.ndarray  # x, y, z in patient millimetres.
    radii: np.ndarray
    adc: float
    roughness: float
    texture: np.ndarray


def _axial_grid(slice_mm: float, pixel_mm: float) -> Grid:
    sizes = np.array([slice_mm, pixel_mm, pixel_mm])
    shape, steps = np.rint(FIELD_MM / sizes).astype(int), np.eye(3)[::-1] * sizes[:, None]
    return Grid.from_steps(tuple(shape), origin=-(shape - 1) / 2 @ steps, steps=steps)


def _tissues(grid: Grid, nodule: _Nodule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The T2 signal, the ADC and the nodule's mask."""
    points = transformed(grid.index_to_patient, np.moveaxis(np.indices(grid.shape), 0, -1)).astype(np.float32)
    x, y, z = np.moveaxis(points, -1, 0)

    def within(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        return np.less(sum(((each - c) / r) ** 2 for each, c, r in zip((x, y, z), centre, radii, strict=False)), 1)

    signal, adc = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.float32)
    both_sides = (-1, 1)
    for inside, own_signal, own_adc in [
        (within((0, 0), (56, 54)), 700, 0.4e-3),  # Fat.
        (within((0, 1), (51, 49)), 190, 1.4e-3),  # Muscle.
        *((within((20 * side, -21, 0), (13, 15, 26)), 400, 1.5e-3) for side in both_sides),  # The lobes.
        (within((0, -35, -4), (18, 4, 10)), 400, 1.5e-3),  # The isthmus.
        (within((0, -22), (8, 9)), 0, 0),  # The trachea.
        *((within((37 * side, -6), (4, 4)), 30, 3e-3) for side in both_sides),  # The carotids.
        (within((0, 8), (13, 9)), 300, 0.5e-3),  # A vertebra.
        (within((0, 27), (10, 7)), 950, 3e-3),  # The spinal canal,
        (within((0, 27), (6, 4)), 350, 0.9e-3),  # and its cord.
    ]:
        signal[inside], adc[inside] = own_signal, own_adc
    mask = within(tuple(nodule.centre), tuple(nodule.radii))
    texture = nodule.roughness * map_coordinates(nodule.texture, (points[mask] - nodule.centre).T / 1.5 + 12, order=1)
    signal[mask], adc[mask] = 720 * (1 + texture), nodule.adc * (1 + texture / 2)
    return signal, adc, mask


def write_mri_exam(
    folder: Path, seed: int, *, malignant: bool, b_values: tuple[int, ...] = B_VALUES, t2_pixel_mm: float = 0.5
) -> list[Path]:
    """Gives the paths of t2.nii.gz, dwi.nii.gz, dwi.bval and mask.nii.gz. A cancer has a low ADC and a rough T2."""
    rng = np.random.default_rng(seed)
    texture = gaussian_filter(rng.normal(size=(25, 25, 25)), 1)
    nodule = _Nodule(
        centre=np.array([rng.choice([-21, 21]), -21, 0]) + rng.uniform(-2, 2, 3),
        radii=rng.uniform(7, 11, 3),
        adc=NODULE_ADC[malignant] * rng.uniform(0.88, 1.12),
        roughness=0.2 if malignant else 0.06,
        texture=texture / texture.std(),
    )

    def acquired(signal: np.ndarray, noise: float) -> np.ndarray:
        return np.abs(signal + noise * rng.standard_normal(signal.shape, np.float32)).round().astype(np.int16)

    folder.mkdir(parents=True, exist_ok=True)
    t2, dwi, bval, mask = paths = [folder / name for name in ("t2.nii.gz", "dwi.nii.gz", "dwi.bval", "mask.nii.gz")]
    fine, coarse = _axial_grid(4, t2_pixel_mm), _axial_grid(4, 2)
    signal, _, inside = _tissues(fine, nodule)
    write_nifti(t2, acquired(gaussian_filter(signal, (0, 0.7, 0.7)), 12), fine)
    write_nifti(mask, inside.astype(np.uint8), fine)
    signal, adc, _ = _tissues(coarse, nodule)
    write_nifti(dwi, np.stack([acquired(signal * np.exp(-b * adc), 3) for b in b_values]), coarse)
    bval.write_text(" ".join(map(str, b_values)) + "\n")
    return paths


def write_mri_dataset(folder: Path, *, patients: int = 48, seed: int = 0) -> Path:
    """A data set for `mri-cnn` in which every third patient has a cancer."""
    rows = [["file", "label", "patient", "t2", "dwi", "mask"]]
    for number in range(patients):
        name, malignant = f"patient-{number:03}", number % 3 == 0
        paths = write_mri_exam(folder / name, seed * 10_000 + number, malignant=malignant, t2_pixel_mm=1.5)
        t2, dwi, _, mask = (f"{name}/{path.name}" for path in paths)
        rows.append([name, "malignant" if malignant else "benign", name, t2, dwi, mask])
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    (folder / "about.json").write_text(json.dumps({"simulated": True}))
    return folder
