"""Turns a graph's linear layers into 8-bit arithmetic, which a CPU does several times faster."""

import numpy as np
import onnx

from isthmus.models.weights import QUANTISED, SCALES

ONNX_RUNTIME_DOMAIN = "com.microsoft"
# Seven bits. With eight, processors without VNNI overflow their sums and would disagree with the others.
LARGEST_WEIGHT = 63


def quantise_linear_layers(model: onnx.ModelProto, prefix: str) -> None:
    """Those whose names start with `prefix`. The tracing exporter writes each as a Transpose, a MatMul and an Add.

    Activations are scaled by their range in each call, so a result depends slightly on the rest of its batch.
    """
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    reader_of = {name: node for node in graph.node for name in node.input}
    for transpose in [node for node in graph.node if node.op_type == "Transpose" and node.input[0].startswith(prefix)]:
        name, product = transpose.input[0], reader_of[transpose.output[0]]
        biased = reader_of[product.output[0]]
        (bias,) = set(biased.input) - set(product.output)
        weights = onnx.numpy_helper.to_array(tensors[name]).T
        scales = np.maximum(np.abs(weights).max(axis=0), 1e-12) / LARGEST_WEIGHT
        whole = np.ascontiguousarray(np.round(weights / scales), np.int8)
        tensors[name].CopyFrom(onnx.numpy_helper.from_array(whole, name + QUANTISED))
        graph.initializer.append(onnx.numpy_helper.from_array(scales, name + SCALES))
        inputs = [product.input[0], name + QUANTISED, name + SCALES, "", bias]
        biased.CopyFrom(
            onnx.helper.make_node("DynamicQuantizeMatMul", inputs, list(biased.output), domain=ONNX_RUNTIME_DOMAIN)
        )
        graph.node.remove(transpose)
        graph.node.remove(product)
    model.opset_import.append(onnx.helper.make_opsetid(ONNX_RUNTIME_DOMAIN, 1))
