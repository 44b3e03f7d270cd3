"""The one training loop: a time budget, checkpoints, averaged weights, and a GPU when there is one."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from timm.utils import ModelEmaV3
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from isthmus.models.runtime import best_device, usable_cores
from isthmus.models.training.run import Run

CHECKPOINT_EVERY_SECONDS = 60
REPORT_EVERY_SECONDS = 0.25  # Reading a loss makes a GPU wait.
VALIDATIONS = 5  # Spread evenly over a run.

# Draws one batch. All chance must come from the generator, so that a resumed run sees the same batches.
DrawBatch = Callable[[np.random.Generator], Sequence[np.ndarray]]
Loss = Callable[..., Tensor]  # Called with the network, then the batch's tensors.


def warm_then_cosine(progress: float) -> float:
    return min(0.02 + progress / 0.08, 1.0) * (1 + math.cos(math.pi * progress)) / 2


@dataclass(frozen=True, kw_only=True)
class Plan:
    steps: int
    optimiser: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]
    # The learning rate's factor from progress 0 to 1. Progress follows the clock when time is short.
    schedule: Callable[[float], float] = warm_then_cosine
    average_weights: bool = True
    # With it, the weights that are kept are those of the lowest loss, and not the last.
    validation_loss: Callable[[nn.Module], float] | None = None


class _Best:
    """The weights with the lowest validation loss so far."""

    def __init__(self) -> None:
        self._state: dict[str, Any] = {"loss": math.inf, "weights": None}

    def consider(self, network: nn.Module, loss: float) -> None:
        if loss < self._state["loss"]:
            self._state = {"loss": loss, "weights": {key: each.clone() for key, each in network.state_dict().items()}}

    def restored(self, network: nn.Module) -> nn.Module:
        if self._state["weights"]:
            network.load_state_dict(self._state["weights"])
        return network

    def state_dict(self) -> dict[str, Any]:
        return self._state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._state = state


class _Batches(Dataset[Sequence[np.ndarray]]):
    def __init__(self, draw: DrawBatch, seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __getitem__(self, step: int) -> Sequence[np.ndarray]:
        return self._draw(np.random.default_rng([self._seed, step]))


def _batches_from(step: int, draw: DrawBatch, seed: int, device: str) -> Iterator[list[Tensor]]:
    on_gpu = device == "cuda"
    loader = DataLoader(
        _Batches(draw, seed),
        batch_size=None,
        sampler=count(step),
        num_workers=min(usable_cores(), 8) if on_gpu else 0,
        # Python's default would pickle all examples for each worker, and cannot pickle a closure.
        multiprocessing_context="fork" if on_gpu else None,
        pin_memory=on_gpu,
    )
    for batch in loader:
        yield [tensor.to(device, non_blocking=True) for tensor in batch]


def _has_fast_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _depthwise_in_float32(network: nn.Module) -> Iterator[None]:
    """A CPU has no quick bfloat16 gradients for wide or strided depthwise filters, and EfficientNet is full of them."""

    def forward(layer: nn.Conv2d, maps: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return nn.Conv2d.forward(layer, maps.float()).to(maps.dtype)

    depthwise = [layer for layer in network.modules() if type(layer) is nn.Conv2d and layer.groups > 1]
    slow = [layer for layer in depthwise if layer.weight.is_cpu and (layer.kernel_size[0] > 3 or layer.stride[0] > 1)]
    for layer in slow:
        vars(layer)["forward"] = partial(forward, layer)
    try:
        yield
    finally:
        for layer in slow:
            del layer.forward


def _save_whole(write: Callable[[Path], None], path: Path) -> None:
    unfinished = path.with_suffix(".partial")
    write(unfinished)
    unfinished.replace(path)


def learn_once(name: str, network: nn.Module, learn: Callable[[], nn.Module], run: Run) -> None:
    """Gives `network` the weights that `learn` comes to. A resumed run takes them from its folder."""
    finished = run.checkpoints / f"{name}.safetensors"
    if not finished.exists():
        weights = {key: tensor.cpu().contiguous() for key, tensor in learn().state_dict().items()}
        _save_whole(lambda path: save_file(weights, path), finished)
    network.cpu().load_state_dict(load_file(finished))
    run.report(name, 1.0, None)


def fit(name: str, network: nn.Module, draw: DrawBatch, loss: Loss, plan: Plan, run: Run) -> nn.Module:
    """Train until the plan's steps or the run's time are used up. Gives the network on the CPU, ready to serve.

    A checkpoint of the same `name` in the run's folder is taken up where it stopped.
    """
    learn_once(name, network, partial(_train, name, network, draw, loss, plan, run), run)
    return network.eval()


def _train(name: str, network: nn.Module, draw: DrawBatch, loss: Loss, plan: Plan, run: Run) -> nn.Module:
    device = best_device()
    network.to(device).train()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
        elif isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
            layer.eval()  # A frozen layer keeps its statistics too.
    average = ModelEmaV3(network, decay=0.998 if plan.average_weights else 0.0, use_warmup=True)
    optimiser = plan.optimiser(parameter for parameter in network.parameters() if parameter.requires_grad)
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    parts: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
    best = _Best()
    if plan.validation_loss:
        parts["best"] = best

    checkpoint = run.checkpoints / f"{name}.checkpoint"
    step, progress = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        step, progress = state["step"], state["progress"]
        for key, part in parts.items():
            part.load_state_dict(state[key])

    def save() -> None:
        state = {key: part.state_dict() for key, part in parts.items()} | {"step": step, "progress": progress}
        _save_whole(lambda path: torch.save(state, path), checkpoint)

    started = saved = time.monotonic()
    reported = -math.inf
    resumed_at, seconds = progress, max(run.seconds_left, 1e-3)
    for batch in _batches_from(step, draw, run.seed, device):
        for group, peak in zip(optimiser.param_groups, peak_rates, strict=True):
            group["lr"] = peak * plan.schedule(progress)
        with torch.autocast(device, torch.bfloat16, enabled=_has_fast_bfloat16(device)), _depthwise_in_float32(network):
            value = loss(network, *batch)
        optimiser.zero_grad(set_to_none=True)
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        step += 1
        average.update(network, step=step)

        now, validated = time.monotonic(), int(progress * VALIDATIONS + 1e-6)
        progress = max(progress + 1 / plan.steps, resumed_at + (1 - resumed_at) * (now - started) / seconds)
        if plan.validation_loss and int(progress * VALIDATIONS + 1e-6) > validated:
            best.consider(average.module, plan.validation_loss(average.module))
        if progress >= 1 - 1e-9:
            break
        if now - reported >= REPORT_EVERY_SECONDS:
            reported = now
            try:
                run.report(name, progress, value.item())
            except BaseException:  # That is how a run is cancelled, and it should lose no step.
                save()
                raise
        if now - saved > CHECKPOINT_EVERY_SECONDS:
            save()
            saved = now
    return best.restored(average.module)
