import numpy as np
import pytest

from isthmus.models.inputs.mri.diffusion import adc_per_b_value, fit_adc, nominal_b_values
from isthmus.models.inputs.mri.grid import Grid
from isthmus.models.inputs.mri.masks import mask_from_outlines


def test_adc_is_the_slope_of_the_log_signal():
    signals = np.exp([[7.0], [6.0], [5.5]])
    assert adc_per_b_value(signals, [0, 500, 1000]) == {500: pytest.approx(2e-3), 1000: pytest.approx(1.5e-3)}
    assert fit_adc(signals, [0, 500, 1000]) == pytest.approx(1.5e-3)
    assert np.isnan(fit_adc(np.array([[10.0], [0.0]]), [0, 500])).all()


def test_the_fit_is_numpys_for_any_b_values():
    rng = np.random.default_rng(0)
    for count in range(2, 12):
        b_values, signals = sorted(rng.choice(2000, count, replace=False)), rng.uniform(1, 2000, (count, 50))
        assert fit_adc(signals, b_values) == pytest.approx(-np.polyfit(b_values, np.log(signals), 1)[0], abs=1e-8)


def test_close_b_values_are_one_shell_and_low_ones_stay_apart():
    assert nominal_b_values([0, 0.01, 10, 20, 995, 1005, 1050]) == [0, 0, 10, 20, 1000, 1000, 1050]


def test_an_outline_holds_its_area_whichever_way_and_however_often_it_runs():
    grid = Grid.from_steps((1, 200, 200), origin=np.zeros(3), steps=np.array([(0, 0, 5), (0, 0.5, 0), (0.4, 0, 0)]))
    rng = np.random.default_rng(0)
    for turns in (1, -1, 1.3, 2):
        radius, angles = rng.uniform(15, 80), np.linspace(0, 2 * np.pi * turns, 400)
        circle = rng.uniform(90, 110, 2) + radius * np.c_[np.cos(angles), np.sin(angles)]
        volume_mm3 = 1000 * mask_from_outlines(grid, [(0, circle)]).volume_ml  # A voxel holds 1 mm³.
        assert volume_mm3 == pytest.approx(np.pi * radius**2, rel=0.01)
