"""Runs a bundle's networks: in ONNX Runtime on a CPU and in torch on a GPU, from the same weights."""

import ctypes.util
import importlib.util
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from isthmus.models.batching import Batching
from isthmus.models.bundle import Bundle
from isthmus.models.weights import graph_tensors

# ONNX Runtime reads this when it is imported. Otherwise it stores a device id and queues usage events for upload.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Device = Literal["cpu", "cuda"]


class Network(Protocol):
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """float32 arrays in and out, each with the batch on its first axis. Safe to call from any thread."""


@dataclass(frozen=True)
class Model:
    bundle: Bundle
    networks: Mapping[str, Network]


class OnnxNetwork:
    def __init__(self, graph: Path, weights: Path, threads: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Each session has its own threads. Left spinning after a run, they take the cores from the next network.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        arrays = graph_tensors(weights)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays.values()]
        options.add_external_initializers(list(arrays), values)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input_names = [each.name for each in self._session.get_inputs()]
        self.input_shapes = [each.shape[1:] for each in self._session.get_inputs()]  # Without the batch.

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._input_names, inputs, strict=True)))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def best_device() -> Device:
    """Importing torch costs seconds and hundreds of megabytes, so look for NVIDIA's driver first."""
    if not (importlib.util.find_spec("torch") and ctypes.util.find_library("cuda")):
        return "cpu"
    return "cuda" if importlib.import_module("torch").cuda.is_available() else "cpu"


def load_model(bundle: Bundle, *, device: Device | None = None, threads: int | None = None) -> Model:
    folder = bundle.verify().folder
    networks: dict[str, Network] = {}
    for name, spec in bundle.manifest.networks.items():
        weights = folder / f"{name}.safetensors"
        if (device or best_device()) == "cuda":
            # By name, so that no import path leads from the web process to torch.
            torch_runtime = importlib.import_module("isthmus.models.networks.serving")
            networks[name] = Batching(torch_runtime.TorchNetwork(spec, weights, "cuda"))
        else:
            # These networks are too small to gain from more threads.
            networks[name] = OnnxNetwork(folder / f"{name}.onnx", weights, threads or min(usable_cores(), 4))
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc would keep the copies made while loading.
        trim(0)
    return Model(bundle, networks)
