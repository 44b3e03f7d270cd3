from collections import OrderedDict

import numpy as np
import pytest

from tests.needs import need_torch

need_torch()

import torch  # noqa: E402
from torch import nn  # noqa: E402

from isthmus.models.runtime import OnnxNetwork  # noqa: E402
from isthmus.models.training.export import export_network  # noqa: E402
from isthmus.models.weights import QUANTISED, graph_tensors, module_tensors  # noqa: E402

SHAPE = (5, 48)


def exported(network, folder):
    export_network(network, [SHAPE], folder, "net", quantised="body")
    return folder / "net.safetensors"


@pytest.fixture(params=range(3))
def network(request):
    """Its outputs differ a thousandfold in size, and one is always zero."""
    torch.manual_seed(request.param)
    body = nn.Sequential(nn.Linear(48, 32), nn.GELU(), nn.Linear(32, 16))
    body[2].weight.data *= torch.logspace(-3, 0, 16)[:, None]
    body[2].weight.data[3] = 0
    return nn.Sequential(OrderedDict(body=body, head=nn.Linear(16, 2))).requires_grad_(False)


def test_a_quantised_graph_stays_near_its_network(network, tmp_path):
    weights, batch = exported(network, tmp_path), torch.randn(4, *SHAPE)

    (served,) = OnnxNetwork(tmp_path / "net.onnx", weights, threads=1)(batch.numpy())

    expected = network(batch).numpy()
    assert np.abs(served - expected).max() < 0.1 * expected.std(axis=(0, 1)).max()
    whole = {name: array for name, array in graph_tensors(weights).items() if name.endswith(QUANTISED)}
    assert set(whole) == {"body.0.weight.int8", "body.2.weight.int8"}
    # Without VNNI, a processor sums two products of a byte and a weight in 16 signed bits.
    assert all(2 * 255 * int(np.abs(array).max()) < 2**15 for array in whole.values())


def test_each_output_keeps_its_precision_and_fine_tuning_loses_no_more(network, tmp_path):
    first, true = module_tensors(exported(network, tmp_path)), network.body[2].weight.numpy().copy()
    assert (np.abs(first["body.2.weight"] - true).max(axis=1) <= np.abs(true).max(axis=1) / 125).all()

    network.load_state_dict({name: torch.from_numpy(array) for name, array in first.items()})

    for name, array in module_tensors(exported(network, tmp_path)).items():
        np.testing.assert_allclose(array, first[name], rtol=1e-6)
