"""The network of "Novel MRI-Based CAD System for Early Detection of Thyroid Cancer Using Multi-Input CNN"."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


def _branch(channels: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs in (channels, 16):
        # Pooling before the ReLU gives the same result on an eighth of the voxels.
        layers += [nn.Conv3d(inputs, 32, 3), nn.ReLU(inplace=True), nn.Conv3d(32, 16, 1), nn.MaxPool3d(2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten())


class TwoBranchNetwork(nn.Module):
    """Takes T2 and ADC boxes as (batch, channel, slice, row, column), and gives a logit per class.

    The first class's logit is fixed at 0, so with two classes the softmax is the paper's single sigmoid.
    """

    def __init__(self, adc_channels: int, box: Sequence[int], classes: int) -> None:
        super().__init__()
        self.t2, self.adc = _branch(1), _branch(adc_channels)
        features = 16 * math.prod(((side - 2) // 2 - 2) // 2 for side in box)
        self.head = nn.Sequential(nn.Linear(2 * features, 10), nn.ReLU(), nn.Linear(10, classes - 1))
        for layer in self.modules():
            if isinstance(layer, nn.Conv3d | nn.Linear):  # As Keras starts them.
                nn.init.xavier_uniform_(layer.weight)
                layer.bias = nn.Parameter(torch.zeros(len(layer.weight)))

    def forward(self, t2: Tensor, adc: Tensor) -> Tensor:
        logits = self.head(torch.cat([self.t2(t2), self.adc(adc)], dim=1))
        return torch.cat([torch.zeros_like(logits[:, :1]), logits], dim=1)
