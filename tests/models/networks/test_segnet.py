import numpy as np
import pytest

from tests.needs import need_torch

need_torch()

import torch  # noqa: E402
from torch.nn.functional import max_pool2d, max_unpool2d  # noqa: E402

from isthmus.models.networks.segnet import SegNet, unpool  # noqa: E402
from isthmus.models.runtime import OnnxNetwork  # noqa: E402
from isthmus.models.training.export import export_network  # noqa: E402


def test_a_value_returns_to_where_the_maximum_stood():
    picture = torch.tensor([[[[1.0, 2, 8, 0], [3, 0, 5, 6]]]])
    _, indices = max_pool2d(picture, 2, return_indices=True)

    assert unpool(torch.tensor([[[[10.0, 20]]]]), indices, picture)[0, 0].tolist() == [[0, 0, 20, 0], [10, 0, 0, 0]]


@pytest.mark.parametrize("shape", [(2, 3, 8, 6), (3, 5, 7, 9)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_unpooling_agrees_with_torch(shape, layout):
    maps = torch.randn(shape, generator=torch.Generator().manual_seed(0)).contiguous(memory_format=layout)
    values, indices = max_pool2d(maps, 2, return_indices=True)

    assert torch.equal(unpool(values, indices, maps), max_unpool2d(values, indices, 2, output_size=shape[2:]))


def test_the_decoder_mirrors_the_thirteen_convolutions_of_vgg16():
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in SegNet(0.125).modules()) == 26


def test_the_exported_graph_unpools_a_batch_as_torch_does(tmp_path):
    torch.manual_seed(0)
    segnet, pictures = SegNet(0.125).half().float().eval(), torch.rand(3, 1, 40, 40)
    pictures[:, :, :, :12] = 0  # On black all candidates for a maximum tie.
    export_network(segnet, [(1, 40, 40)], tmp_path, "segnet")

    (served,) = OnnxNetwork(tmp_path / "segnet.onnx", tmp_path / "segnet.safetensors", 1)(pictures.numpy())

    np.testing.assert_allclose(served, segnet(pictures).detach(), atol=1e-4)
