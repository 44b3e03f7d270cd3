"""The architectures that a bundle may name. A manifest can build these and nothing else."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from isthmus.models.bundle import BundleError, NetworkSpec
from isthmus.models.networks.capsule_fusion import CapsuleFusion
from isthmus.models.networks.close_up import CloseUp
from isthmus.models.networks.finder import NoduleFinder
from isthmus.models.networks.histology import TileClassifier
from isthmus.models.networks.mri import TwoBranchNetwork
from isthmus.models.networks.vgg import FiveLayerCnn, Vgg16T, Vgg19
from isthmus.models.weights import module_tensors

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "nodule-finder": NoduleFinder,
    "nodule-close-up": CloseUp,
    "tile-classifier": TileClassifier,
    "five-layer-cnn": FiveLayerCnn,
    "vgg19": Vgg19,
    "vgg16t": Vgg16T,
    "capsule-fusion": CapsuleFusion,
    "mri-two-branch": TwoBranchNetwork,
}


def load_network(spec: NetworkSpec, weights: Path) -> nn.Module:
    if spec.architecture not in ARCHITECTURES:
        raise BundleError(f"This version of Isthmus has no architecture named {spec.architecture!r}.")
    network = ARCHITECTURES[spec.architecture](**spec.options)
    stored = {name: torch.from_numpy(array) for name, array in module_tensors(weights).items()}
    # A bundle holds only the tensors that serving reads, so those for training alone keep their defaults.
    if unknown := network.load_state_dict(stored, strict=False).unexpected_keys:
        raise BundleError(f"The weights do not fit {spec.architecture}: it has no tensor {unknown[0]}.")
    return network.eval()
