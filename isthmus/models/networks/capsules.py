"""CapsuleNet (Sabour and others, 2017): capsules are vectors, whose length says that something is present."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from isthmus.models.networks.vgg import scaled

PRIMARY_LENGTH, CLASS_LENGTH = 8, 16
LARGEST_GRID = 8  # Of primary capsules, a side.
ROUTING_ROUNDS = 3


def squash(vectors: Tensor) -> Tensor:
    """Keeps the direction along the last axis, and maps a length s to s² / (1 + s²)."""
    squared = vectors.square().sum(-1, keepdim=True)
    return vectors * (squared + 1e-12).sqrt() / (1 + squared)


def route(predictions: Tensor, rounds: int = ROUTING_ROUNDS) -> Tensor:
    """Routing by agreement, from (batch, lower, upper, length) to (batch, upper, length).

    Each lower capsule shifts its share towards the upper ones whose output agrees with its prediction.
    """
    agreement = torch.zeros_like(predictions[..., :1])
    for _ in range(rounds):
        outputs = squash((agreement.softmax(dim=2) * predictions).sum(1))
        agreement = agreement + (predictions * outputs[:, None]).sum(-1, keepdim=True)
    return outputs


def margin_loss(capsules: Tensor, labels: Tensor) -> Tensor:
    """The true class's capsule should be longer than 0.9, and the others shorter than 0.1."""
    lengths, present = capsules.norm(dim=-1), one_hot(labels, capsules.shape[1])
    too_short, too_long = (0.9 - lengths).relu().square(), (lengths - 0.1).relu().square()
    return (present * too_short + 0.5 * (1 - present) * too_long).sum(1).mean()


class CapsuleNet(nn.Module):
    """Takes (batch, 1, size, size), and gives one capsule per class."""

    def __init__(self, classes: int, size: int, width: float = 1) -> None:
        super().__init__()
        # The original reads 28×28 digits. Strided layers bring a scan down to as few primary capsules.
        self.stem, inputs = nn.Sequential(), 1
        while (size := (size + 1) // 2) > LARGEST_GRID:
            outputs = scaled(min(32 * 2 ** len(self.stem), 256), width)
            layers = nn.Conv2d(inputs, outputs, 5, stride=2, padding=2), nn.BatchNorm2d(outputs), nn.ReLU()
            self.stem.append(nn.Sequential(*layers))
            inputs = outputs
        kinds = scaled(32, width)
        self.primary = nn.Conv2d(inputs, kinds * PRIMARY_LENGTH, 9, stride=2, padding=4)
        lower = kinds * size * size
        self.transforms = nn.Parameter(torch.randn(lower, PRIMARY_LENGTH, classes, CLASS_LENGTH) / (4 * lower**0.5))

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.primary(self.stem(pictures))
        primary = squash(maps.permute(0, 2, 3, 1).reshape(-1, self.transforms.shape[0], PRIMARY_LENGTH))
        return route(torch.einsum("bli,liuo->bluo", primary, self.transforms).float())
