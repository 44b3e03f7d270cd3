"""The nodule ensemble's second member. It takes grey pictures as (batch, 1, rows, columns)."""

from typing import cast

import timm
import torch
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from isthmus.models.networks.pretrained import load_pretrained
from isthmus.models.tasks.nodule.preprocessing import CELLS_PER_PATCH
from isthmus.models.training.run import InitialWeights

ENCODER = "vit_small_patch14_dinov2.lvd142m"
BLOCKS = 8  # Of twelve. On a few thousand frames the last four only slowed the learning.
WIDTH = 384


def _encoder(**options: object) -> VisionTransformer:
    return timm.create_model(ENCODER, depth=BLOCKS, drop_path_rate=0.1, **options)  # type: ignore[arg-type,return-value]


class CloseUp(nn.Module):
    """Sees one nodule enlarged. Gives the logit of "malignant", and a map of the logit of "nodule".

    The map is read off before the last block, so that fine-tuning that block leaves the outlines as they are.
    """

    def __init__(self, side: int) -> None:
        super().__init__()
        self.encoder = _encoder(img_size=side, in_chans=1)
        self.malignant = nn.Linear(2 * WIDTH, 1)
        nn.init.zeros_(self.malignant.weight)
        self.patch_norm = nn.LayerNorm(WIDTH)
        self.nodule = nn.Sequential(
            nn.Conv2d(WIDTH, 16 * CELLS_PER_PATCH**2, 1),
            nn.PixelShuffle(CELLS_PER_PATCH),
            nn.ReLU(),
            nn.Conv2d(16, 1, 7, padding=3),
        )

    def start_from(self, source: InitialWeights) -> None:
        """All but the last norm, which was fitted to the twelfth block."""
        published = _encoder()
        load_pretrained(published, ENCODER, source)
        weights = published.state_dict()
        weights["patch_embed.proj.weight"] = weights["patch_embed.proj.weight"].sum(dim=1, keepdim=True)
        weights["pos_embed"] = resample_abs_pos_embed(weights["pos_embed"], list(self.encoder.patch_embed.grid_size))
        self.encoder.load_state_dict(weights)
        cast(nn.LayerNorm, self.encoder.norm).reset_parameters()

    def features(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """What the two heads see: a summary of the crop, and a map of its patches."""
        tokens = self.encoder._pos_embed(self.encoder.patch_embed(crops))
        *early, last = self.encoder.blocks
        for block in early:
            tokens = block(tokens)
        patches = self.patch_norm(tokens[:, 1:]).transpose(1, 2).reshape(-1, WIDTH, *self.encoder.patch_embed.grid_size)
        tokens = self.encoder.norm(last(tokens))
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1), patches

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        summary, patches = self.features(crops)
        return self.malignant(summary).flatten(), self.nodule(patches)[:, 0]
