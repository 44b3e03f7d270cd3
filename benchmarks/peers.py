"""VGG-16T on each runtime. Its weights are random, since their values do not change the work."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from isthmus.models.networks.vgg import VGG16, ConvolutionalBase, Vgg16T
from isthmus.models.runtime import usable_cores  # It also turns ONNX Runtime's telemetry off.

SIDE = 224

Pass = Callable[[], object]


def eager_network(threads: int) -> torch.nn.Module:
    torch.set_num_threads(threads)
    return Vgg16T(classes=2, size=SIDE).eval().requires_grad_(False)


def eager_pass() -> Pass:
    return partial(eager_network(usable_cores()), torch.rand(1, 1, SIDE, SIDE))


def convolution_passes(scratch: Path) -> dict[str, Pass]:
    """By runtime. Each uses all the cores, and batch norm is folded into the convolutions."""
    # OpenVINO reports its import through this package. Where that cannot be imported, it uses a stub.
    sys.modules["openvino_telemetry"] = None
    import onnxruntime
    import openvino

    graph, crop = scratch / "convolutions.onnx", np.random.default_rng(0).random((1, 3, SIDE, SIDE), np.float32)
    convolutions = ConvolutionalBase(VGG16, 3, SIDE, 1, batch_norm=True).features.eval()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(convolutions, (torch.from_numpy(crop),), graph, dynamo=False, input_names=["crop"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    passes = {"ONNX Runtime f32": partial(session.run, None, {"crop": crop})}
    core = openvino.Core()
    has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    for precision in ["f32", "bf16"] if has_bf16 else ["f32"]:
        compiled = core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": precision})
        passes[f"OpenVINO {precision}"] = partial(compiled, crop)
    return passes
