"""Series from real scanners, against answers that were checked by their tags."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from isthmus.cli.main import app
from isthmus.models.inputs.mri.diffusion import fit_adc
from isthmus.models.inputs.mri.grid import resample, transformed
from tests.needs import shared_data
from tests.support.mri import exam_in

FORMATS = shared_data("formats")
with (FORMATS / "expected-mri.csv").open() as file:
    EXPECTED = list(csv.DictReader(file))


def series_in(name):
    [series] = exam_in(FORMATS / "mri" / name).series
    return series


def test_inspect_gives_each_series_folder_its_expected_line():
    folders = [str(FORMATS / row["series"]) for row in EXPECTED]
    lines = [json.loads(line) for line in CliRunner().invoke(app, ["inspect", "--json", *folders]).stdout.splitlines()]

    assert [line["file"] for line in lines] == folders
    for line, row in zip(lines, EXPECTED, strict=True):
        assert (line["status"], line["kind"], line["series"][0]["kind"]) == ("ok", "mri", row["kind"])
        assert line["b_values"] == [int(b) for b in row["b_values"].split()]
        assert [line["volumes"], *line["shape"]] == [int(row[key]) for key in ("volumes", "slices", "rows", "columns")]
        assert line["voxel_mm"] == pytest.approx([float(row[f"voxel_{axis}_mm"]) for axis in "xyz"], abs=1e-3)


def test_the_fit_agrees_with_the_scanners_own_map():
    dwi, scanner = series_in("prostatex-0002-dwi"), series_in("prostatex-0002-adc")
    ours, theirs = fit_adc(dwi.volumes, dwi.b_values) * 1e6, resample(scanner.volumes[0], scanner.grid, dwi.grid)
    both = np.isfinite(ours) & (theirs > 0)

    assert np.corrcoef(ours[both], theirs[both])[0, 1] >= 0.99
    assert np.median(ours[both]) == pytest.approx(1253, rel=0.01)


def test_real_t2_and_diffusion_align_better_than_when_mirrored_or_shifted():
    t2, dwi = series_in("prostatex-0002-t2"), series_in("prostatex-0002-dwi")
    anatomy = resample(t2.volumes[0], t2.grid, dwi.grid)[:, 50:78, 28:56]  # Around the prostate.

    def agreement(volume):
        return np.corrcoef(anatomy.ravel(), volume[:, 50:78, 28:56].ravel())[0, 1]

    low_b = dwi.volumes[0]
    wrong = [np.flip(low_b, axis) for axis in range(3)] + [np.roll(low_b, 3, axis) for axis in range(3)]
    assert agreement(low_b) > max(map(agreement, wrong))


def test_a_mosaics_tiles_lie_where_its_protocol_puts_them():
    mosaic = series_in("siemens-mosaic-dwi")
    centres = transformed(mosaic.grid.index_to_patient, np.array([(0, 96, 96), (39, 96, 96)]))

    # asSlice[0] and asSlice[39] of its protocol. This scanner numbered its tiles from the head down.
    assert centres == pytest.approx(np.array([(-1.506, -20.980, -34.295), (-1.463, -2.710, 61.478)]), abs=0.01)
    assert mosaic.volumes[0, :, 96, 96].tolist() == [1000 + 50 * tile for tile in reversed(range(40))]
    np.testing.assert_allclose(fit_adc(mosaic.volumes, mosaic.b_values), 1e-3, rtol=2e-3)
