"""ResNet-50 on a slide's tiles."""

import timm
from torch import Tensor, nn

IMAGENET_WEIGHTS = "resnet50.a1_in1k"


class TileClassifier(nn.Module):
    """Takes (batch, RGB, rows, columns) and gives a logit for each class."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.encoder = timm.create_model(IMAGENET_WEIGHTS, num_classes=0)
        self.head = nn.Linear(2048, classes)

    def forward(self, tiles: Tensor) -> Tensor:
        return self.head(self.encoder(tiles))
