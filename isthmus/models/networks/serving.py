"""The torch side of `runtime.Network`."""

from pathlib import Path

import numpy as np
import torch

from isthmus.models.bundle import NetworkSpec
from isthmus.models.networks.catalogue import load_network


class TorchNetwork:
    def __init__(self, spec: NetworkSpec, weights: Path, device: str) -> None:
        # Convolutions on CUDA default to TF32, which would move results further from the CPU's evidence.
        torch.backends.cudnn.allow_tf32 = False
        self._device = device
        self._module = load_network(spec, weights).to(device)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            outputs = self._module(*(torch.from_numpy(each).to(self._device) for each in inputs))
        return [each.cpu().numpy() for each in (outputs if isinstance(outputs, tuple) else (outputs,))]
