"""Trains the tile classifier. Each tile takes its case's label."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from isthmus.models.networks.histology import IMAGENET_WEIGHTS, TileClassifier
from isthmus.models.networks.pretrained import load_pretrained
from isthmus.models.tasks.histology.survey import RESNET
from isthmus.models.tasks.histology.tiling import network_input
from isthmus.models.training.loop import Plan, fit
from isthmus.models.training.recipes.resnet_rf_ds.examples import Example
from isthmus.models.training.run import Run

BATCH_SIZE = 16
LEARNING_RATE = 5e-4
VALIDATION_TILES = 128  # In all, but at least one of each case.


def augmented(tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of the paper's four changes, never several."""
    change, side = rng.choice(["flip", "rotate", "enlarge", "brighten"]), len(tile)
    if change == "flip":
        return tile[:, ::-1] if rng.random() < 0.5 else tile
    if change == "brighten":
        return cv2.convertScaleAbs(tile, alpha=rng.uniform(1, 1.2))
    degrees, scale = (rng.uniform(-10, 10), 1.0) if change == "rotate" else (0.0, rng.uniform(1, 1.1))
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, degrees, scale)
    return cv2.warpAffine(tile, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def case_logits(network: nn.Module, examples: Sequence[Example], tiles_each: int) -> Tensor:
    """Cases by classes: the mean over some of each case's tiles."""
    device = next(network.parameters()).device
    counts = [min(len(each.tiles), tiles_each) for each in examples]
    places = [(each, index) for each, count in zip(examples, counts, strict=True) for index in range(count)]
    logits = []
    with torch.no_grad():
        for start in range(0, len(places), 2 * BATCH_SIZE):
            tiles = np.stack([each.tiles[index] for each, index in places[start : start + 2 * BATCH_SIZE]])
            logits.append(network(torch.from_numpy(network_input(tiles)).to(device)).cpu())
    return torch.stack([each.mean(dim=0) for each in torch.cat(logits).split(counts)])


def fit_resnet(
    examples: Sequence[Example], validation: Sequence[Example], *, classes: int, steps: int, run: Run
) -> nn.Module:
    torch.manual_seed(run.seed)
    network = TileClassifier(classes)
    load_pretrained(network.encoder, IMAGENET_WEIGHTS, run.initial_weights)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 0.25  # So that the statistics are the tissue's even after a short run.
    by_label = [[each for each in examples if each.label == label] for label in range(classes)]

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Classes come equally often, so a tile's score leans to neither for being common."""
        labels = (np.arange(BATCH_SIZE) + rng.integers(classes)) % classes
        stacks = [by_label[label][rng.integers(len(by_label[label]))].tiles for label in labels]
        tiles = [augmented(np.array(stack[rng.integers(len(stack))]), rng) for stack in stacks]
        return network_input(np.stack(tiles)), labels

    def validation_loss(candidate: nn.Module) -> float:
        logits = case_logits(candidate, validation, max(VALIDATION_TILES // len(validation), 1))
        return float(cross_entropy(logits, torch.tensor([each.label for each in validation])))

    # A pretrained encoder needs only a nudge, while the head starts from nothing.
    head_rate = LEARNING_RATE * (1 if run.initial_weights == "random" else 10)
    groups: list[dict[str, Any]] = [
        {"params": network.encoder.parameters()},
        {"params": network.head.parameters(), "lr": head_rate},
    ]
    plan = Plan(
        steps=steps,
        optimiser=lambda _: torch.optim.AdamW(groups, LEARNING_RATE, fused=True),
        average_weights=False,
        validation_loss=validation_loss if validation else None,
    )
    return fit(RESNET, network, draw, lambda module, tiles, labels: cross_entropy(module(tiles), labels), plan, run)
