"""The classifiers of `cnn-vgg` and `vgg16t`. Each takes (batch, 1, size, size) from 0 to 1, and gives logits by class.

`width` scales every layer's channels; 1 is the published network.
"""

from collections.abc import Sequence

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

# The channels of each 3×3 convolution, by block. A block ends in 2×2 pooling.
Blocks = Sequence[Sequence[int]]
FIVE_LAYERS: Blocks = ((32, 32), (64,), (128,), (128,))
VGG16: Blocks = ((64, 64), (128, 128), (256,) * 3, (512,) * 3, (512,) * 3)
VGG19: Blocks = ((64, 64), (128, 128), (256,) * 4, (512,) * 4, (512,) * 4)


def scaled(channels: int, width: float) -> int:
    return max(round(channels * width), 4)


def convolutions(inputs: int, channels: Sequence[int], *, batch_norm: bool) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for outputs in channels:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        # torch's default would let the signal fade away over sixteen layers without batch norm.
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
        convolution.bias = nn.Parameter(torch.zeros(outputs))
        layers += [convolution, *[nn.BatchNorm2d(outputs)] * batch_norm, nn.ReLU(inplace=True)]
        inputs = outputs
    return layers


def as_imagenet(pictures: Tensor) -> Tensor:
    """Grey from 0 to 1, as the three standardised colours that ImageNet weights expect."""
    pairs = zip(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, strict=True)
    return torch.cat([(pictures - mean) / spread for mean, spread in pairs], dim=1)


class ConvolutionalBase(nn.Module):
    """Its tensors go by the names that timm and torchvision give a VGG's."""

    def __init__(self, blocks: Blocks, inputs: int, size: int, width: float, *, batch_norm: bool = False) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for block in blocks:
            channels = [scaled(each, width) for each in block]
            self.features += nn.Sequential(*convolutions(inputs, channels, batch_norm=batch_norm), nn.MaxPool2d(2))
            inputs, size = channels[-1], size // 2
        self.outputs = inputs * size * size

    def forward(self, pictures: Tensor) -> Tensor:
        return self.features(pictures).flatten(1)


def _small_head(inputs: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, classes))


class FiveLayerCnn(nn.Module):
    def __init__(self, classes: int, size: int = 224, width: float = 1) -> None:
        super().__init__()
        self.base = ConvolutionalBase(FIVE_LAYERS, 1, size, width)
        self.head = _small_head(self.base.outputs, classes)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.base(pictures))


class Vgg19(nn.Module):
    def __init__(self, classes: int, size: int = 224, width: float = 1) -> None:
        super().__init__()
        self.base = ConvolutionalBase(VGG19, 3, size, width)
        self.head = _small_head(self.base.outputs, classes)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.base(as_imagenet(pictures)))


class Vgg16T(nn.Module):
    """VGG-16 with batch norm before every ReLU, and dropout after both hidden dense layers."""

    def __init__(self, classes: int, size: int = 224, width: float = 1) -> None:
        super().__init__()
        self.base = ConvolutionalBase(VGG16, 3, size, width, batch_norm=True)
        hidden = scaled(4096, width)
        self.head = nn.Sequential()
        for inputs in (self.base.outputs, hidden):
            self.head += nn.Sequential(nn.Linear(inputs, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Dropout(0.5))
        self.head.append(nn.Linear(hidden, classes))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.base(as_imagenet(pictures)))
