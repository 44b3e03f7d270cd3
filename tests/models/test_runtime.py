import json
import subprocess
import sys

import numpy as np
import pytest

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.runtime import best_device, load_model
from isthmus.models.simulation.ultrasound import sample_picture, simulate_thyroid_frame
from isthmus.models.tasks.nodule.preprocessing import NoduleSettings, network_input
from tests.needs import need_torch


@pytest.mark.parametrize(("name", "size", "within"), [("finder", "finder_size", 5e-4), ("close-up", "crop_size", 0.15)])
def test_torch_and_onnx_runtime_agree(name, size, within):
    """On a machine with a GPU, torch runs there. Only ONNX Runtime rounds the close-up's activations to 8 bits."""
    need_torch()
    from isthmus.models.networks.serving import TorchNetwork

    bundle = Bundle.open(SHIPPED_FOLDER / "nodule-1")
    frames = [simulate_thyroid_frame(seed)[0] for seed in range(2)]
    settings = NoduleSettings.model_validate(bundle.manifest.preprocessing)
    batch = np.stack([network_input(frame, getattr(settings, size)) for frame in frames])
    in_torch = TorchNetwork(bundle.manifest.networks[name], bundle.folder / f"{name}.safetensors", best_device())

    for ours, theirs in zip(load_model(bundle, device="cpu").networks[name](batch), in_torch(batch), strict=True):
        assert np.ptp(ours) > 2 * within
        assert np.sqrt(np.mean((ours - theirs) ** 2)) < within


def test_analysing_leaves_no_telemetry_behind_and_needs_no_torch(tmp_path):
    (picture := tmp_path / "sample.png").write_bytes(sample_picture())
    (home := tmp_path / "home").mkdir()
    script = "import sys; sys.modules['torch'] = None; from isthmus.cli.main import app; app()"
    done = subprocess.run(
        [sys.executable, "-c", script, "analyze", picture, "--json"],
        env={"HOME": str(home)},
        cwd=home,
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["model"] == "nodule-1"
    assert list(home.iterdir()) == []
