"""A network's stored tensors. One file serves ONNX Runtime and torch."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

# A quantised linear layer is stored under its weight's name with these endings: int8 of (inputs, outputs), and the
# factor for each output.
QUANTISED, SCALES = ".int8", ".scales"


def graph_tensors(path: Path) -> dict[str, np.ndarray]:
    """As the ONNX graph names them."""
    return {
        name: array if name.endswith(QUANTISED) else array.astype(np.float32) for name, array in load_file(path).items()
    }


def module_tensors(path: Path) -> dict[str, np.ndarray]:
    """As the torch module names them, all in float32."""
    tensors = graph_tensors(path)
    for name in [each.removesuffix(QUANTISED) for each in tensors if each.endswith(QUANTISED)]:
        tensors[name] = (tensors.pop(name + QUANTISED) * tensors.pop(name + SCALES)).T
    return tensors
