"""The nodule ensemble's first member. It takes grey pictures as (batch, 1, rows, columns)."""

import timm
import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from timm.models.efficientnet import EfficientNetFeatures
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from isthmus.models.networks.pretrained import load_pretrained
from isthmus.models.training.run import InitialWeights

ENCODER = "efficientnet_b0.ra_in1k"


class _ChannelGate(SqueezeExcite):
    """The same weights and result. A mean's gradient loses the channels-last layout, which slows a CPU by a sixth."""

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:
            means = maps.sum((2, 3), keepdim=True) / (maps.shape[2] * maps.shape[3])
        else:
            means = adaptive_avg_pool2d(maps, 1)
        return maps * self.gate(self.conv_expand(self.act1(self.conv_reduce(means))))


def _encoder(channels: int = 1) -> EfficientNetFeatures:
    """EfficientNet-B0's features at strides 4, 8, 16 and 32, with 24, 40, 112 and 320 channels."""
    return timm.create_model(  # type: ignore[return-value]
        ENCODER,
        features_only=True,
        out_indices=(1, 2, 3, 4),
        in_chans=channels,
        drop_path_rate=0.15,
        se_layer=_ChannelGate,
    )


def _convolution(inputs: int, outputs: int, size: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Merge(nn.Module):
    """One top-down step: doubles the coarse map's size and adds the encoder's finer one."""

    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse = _convolution(coarse, width)
        self.fine = _convolution(fine, width)
        self.mix = nn.Sequential(_convolution(width, width, 5, groups=width), _convolution(width, width))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(interpolate(self.coarse(coarse), scale_factor=2.0) + self.fine(fine))


class NoduleFinder(nn.Module):
    """Sees the whole scan, whose sides are multiples of 32.

    Gives logits: "nodule" and "malignant" as two maps at stride 4, and "this is a thyroid scan" as one number.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = _encoder()
        self.to_16, self.to_8, self.to_4 = _Merge(320, 112, 128), _Merge(128, 40, 64), _Merge(64, 24, 32)
        self.nodule = nn.Conv2d(32, 1, 1)
        self.nodule.bias = nn.Parameter(torch.tensor([-3.0]))  # Nodules cover about a twentieth of a scan.
        self.malignant = nn.Sequential(_convolution(128, 128), nn.Dropout2d(0.1), nn.Conv2d(128, 1, 1))
        self.thyroid = nn.Sequential(_convolution(320, 128), nn.AdaptiveAvgPool2d(1), nn.Conv2d(128, 1, 1))

    def start_from(self, source: InitialWeights) -> None:
        """Summing the first filters over red, green and blue is the same as showing them a grey picture."""
        in_colour = _encoder(channels=3)
        load_pretrained(in_colour, ENCODER, source)
        weights = in_colour.state_dict()
        weights["conv_stem.weight"] = weights["conv_stem.weight"].sum(dim=1, keepdim=True)
        self.encoder.load_state_dict(weights)

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor]:
        at_4, at_8, at_16, at_32 = self.encoder(scans)
        merged = self.to_16(at_32, at_16)
        nodule = self.nodule(self.to_4(self.to_8(merged, at_8), at_4))
        malignant = interpolate(self.malignant(merged), scale_factor=4.0, mode="bilinear")
        return torch.cat([nodule, malignant], dim=1), self.thyroid(at_32).flatten()
