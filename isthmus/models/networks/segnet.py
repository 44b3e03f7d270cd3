"""SegNet (Badrinarayanan and others, 2017): a VGG-16 encoder, and a decoder that unpools by the encoder's indices."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from isthmus.models.networks.vgg import VGG16, convolutions, scaled


def unpool(values: Tensor, indices: Tensor, like: Tensor) -> Tensor:
    """Puts each value where its maximum stood in `like`, and zero elsewhere.

    As `max_unpool2d` does, which cannot be exported to ONNX.
    """
    return torch.zeros_like(like).flatten(2).scatter(2, indices.flatten(2), values.flatten(2)).view_as(like)


class SegNet(nn.Module):
    """Takes (batch, 1, rows, columns), and gives each pixel's logits of background and nodule."""

    def __init__(self, width: float = 1) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        inputs = 1
        for block in VGG16:
            channels = [scaled(each, width) for each in block]
            mirrored = channels[1:] if inputs == 1 else [*channels[1:], inputs]
            self.encoder.append(nn.Sequential(*convolutions(inputs, channels, batch_norm=True)))
            self.decoder.insert(0, nn.Sequential(*convolutions(channels[-1], mirrored, batch_norm=True)))
            inputs = channels[-1]
        self.classify = nn.Conv2d(scaled(VGG16[0][0], width), 2, 3, padding=1)

    def forward(self, pictures: Tensor) -> Tensor:
        values, poolings = pictures, []
        for block in self.encoder:
            unpooled = block(values)
            values, indices = max_pool2d(unpooled, 2, return_indices=True)
            poolings.append((indices, unpooled))
        for block in self.decoder:
            values = block(unpool(values, *poolings.pop()))
        return self.classify(values)
