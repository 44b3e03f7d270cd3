"""Writes a network as a bundle holds it: its weights once, for torch and for ONNX Runtime alike."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.external_data_helper import set_external_data
from safetensors.numpy import save_file
from torch import nn

from isthmus.models.training.quantising import quantise_linear_layers

_HALF = np.finfo(np.float16)


def _compact(array: np.ndarray) -> np.ndarray:
    """Half precision for the large tensors. Variances and biases are small, and need their whole range."""
    halved = array.dtype == np.float32 and array.ndim > 1 and np.abs(array).max() < _HALF.max
    return array.astype(np.float16) if halved else array


def export_network(
    network: nn.Module, input_shapes: Sequence[Sequence[int]], folder: Path, name: str, quantised: str | None = None
) -> None:
    """`input_shapes` leave out the batch, which stays free. `quantised` names a part whose linear layers get 8 bits."""
    names = [f"input_{index}" for index in range(len(input_shapes))]
    exported = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a second, and unfolded it keeps torch's tensor names.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.onnx.export(
            network.eval(),
            tuple(torch.zeros(1, *shape) for shape in input_shapes),
            exported,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # Or else equal tensors would be merged under one name.
            input_names=names,
            dynamic_axes={name: {0: "batch"} for name in names},
        )
    graph = onnx.load_from_string(exported.getvalue())
    del graph.graph.input[len(names) :]
    if quantised:
        quantise_linear_layers(graph, quantised)
    weights = {}
    for tensor in graph.graph.initializer:
        if tensor.data_type in (onnx.TensorProto.FLOAT, onnx.TensorProto.INT8):
            weights[tensor.name] = _compact(onnx.numpy_helper.to_array(tensor))
            # A placeholder: the runtime hands these tensors over by name.
            set_external_data(tensor, location=f"{name}.safetensors")
            tensor.ClearField("raw_data")
    for node in graph.graph.node:
        node.ClearField("doc_string")  # Would hold paths of the machine that trained.
    save_file(weights, folder / f"{name}.safetensors")
    (folder / f"{name}.onnx").write_bytes(graph.SerializeToString())
