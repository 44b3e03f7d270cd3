import time

import numpy as np
import pytest

from isthmus.models.training.run import Run
from tests.needs import need_torch

need_torch()
import torch  # noqa: E402

from isthmus.models.training import loop  # noqa: E402


def fit_line(run, steps=150, **plan_options):
    def draw(rng):
        x = rng.normal(size=(16, 1)).astype(np.float32)
        return x, 3 * x - 1

    def loss(network, x, y):
        return (network(x).float() - y).square().mean()

    torch.manual_seed(0)
    plan = loop.Plan(steps=steps, optimiser=lambda parameters: torch.optim.Adam(parameters, lr=0.2), **plan_options)
    line = loop.fit("line", torch.nn.Linear(1, 1), draw, loss, plan, run)
    return line.weight.item(), line.bias.item()


def test_it_learns(tmp_path):
    assert fit_line(Run(checkpoints=tmp_path)) == pytest.approx((3, -1), abs=0.05)


def test_an_interrupted_run_resumes_and_ends_where_a_whole_one_does(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(loop, "REPORT_EVERY_SECONDS", 0)
    reported = []

    def interrupt(stage, done, loss):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_line(Run(checkpoints=tmp_path, report=interrupt), steps=40)
    resumed = fit_line(Run(checkpoints=tmp_path, report=lambda stage, done, loss: reported.append(done)), steps=40)

    assert reported[0] > 0.5
    assert resumed == fit_line(Run(checkpoints=tmp_path_factory.mktemp("whole")), steps=40)


def test_the_weights_that_did_best_in_validation_are_kept(tmp_path):
    losses, seen = iter([3, 1, 2, 4, 5]), []

    def validation_loss(line):
        seen.append((line.weight.item(), line.bias.item()))
        return next(losses)

    kept = fit_line(Run(checkpoints=tmp_path), steps=20, validation_loss=validation_loss)

    assert len(set(seen)) == 5
    assert kept == seen[1]


def test_a_deadline_ends_a_long_plan(tmp_path):
    reported = []
    run = Run(checkpoints=tmp_path, deadline=time.monotonic(), report=lambda stage, done, loss: reported.append(done))
    fit_line(run, steps=10**9)
    assert reported[-1] == 1.0 and len(reported) <= 2
