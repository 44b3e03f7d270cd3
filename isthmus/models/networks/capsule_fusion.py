"""The whole of `capsule-bonobo` as one network: segment, extract twice, join, classify."""

import timm
import torch
from torch import Tensor, nn

from isthmus.models.networks.capsules import CLASS_LENGTH, CapsuleNet
from isthmus.models.networks.segnet import SegNet
from isthmus.models.networks.vgg import as_imagenet

EFFICIENTNET = "efficientnet_b2.ra_in1k"
EFFICIENTNET_FEATURES = 1408


def perceptron(classes: int, hidden: int) -> nn.Module:
    inputs = classes * CLASS_LENGTH + EFFICIENTNET_FEATURES
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, classes))


class CapsuleFusion(nn.Module):
    """Takes (batch, 1, size, size) from 0 to 1, and gives logits by class."""

    centre: Tensor
    spread: Tensor
    emphasis: Tensor

    def __init__(self, classes: int, size: int = 256, width: float = 1, hidden: int = 64) -> None:
        super().__init__()
        self.segnet: nn.Module = SegNet(width)
        self.capsules: nn.Module = CapsuleNet(classes, size, width)
        self.efficientnet = timm.create_model(EFFICIENTNET, num_classes=0)
        self.perceptron = perceptron(classes, hidden)
        features = classes * CLASS_LENGTH + EFFICIENTNET_FEATURES
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.register_buffer("emphasis", torch.ones(features))

    def segment(self, pictures: Tensor) -> Tensor:
        """The nodule on black. The mask is soft, so that a doubtful outline dims a part and does not remove it."""
        return pictures * self.segnet(pictures).softmax(dim=1)[:, 1:]

    def capsule_features(self, segmented: Tensor) -> Tensor:
        return self.capsules(segmented).flatten(1)

    def efficientnet_features(self, segmented: Tensor) -> Tensor:
        return self.efficientnet(as_imagenet(segmented))

    def standardise(self, features: Tensor) -> Tensor:
        """Capped, so that a picture unlike any in training cannot give a wildly sure answer."""
        return ((features - self.centre) / self.spread).clamp(-3, 3) * self.emphasis

    def forward(self, pictures: Tensor) -> Tensor:
        segmented = self.segment(pictures)
        features = torch.cat([self.capsule_features(segmented), self.efficientnet_features(segmented)], dim=1)
        return self.perceptron(self.standardise(features))
