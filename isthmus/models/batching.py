"""A GPU takes little longer for a batch than for one picture, so calls that wait for it go together."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

MOST_ROWS = 32  # Bounds the GPU's memory. A call with more goes alone.


@dataclass(frozen=True, eq=False)
class _Call:
    inputs: Sequence[np.ndarray]
    outputs: Future[list[np.ndarray]] = field(default_factory=Future)

    @property
    def rows(self) -> int:
        return len(self.inputs[0])

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [each.shape[1:] for each in self.inputs]


class Batching:
    """A `runtime.Network` around another. No call waits for company: a batch is what gathered during the last one."""

    def __init__(self, network: Callable[..., list[np.ndarray]]) -> None:
        self._network = network
        self._waiting: list[_Call] = []
        self._turn = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        self._waiting.append(call := _Call(inputs))
        with self._turn:
            if not call.outputs.done():
                self._run(self._take_with(call))
        return call.outputs.result()

    def _take_with(self, own: _Call) -> list[_Call]:
        batch, room = [own], MOST_ROWS - own.rows
        for other in self._waiting.copy():
            if other is not own and other.shapes == own.shapes and other.rows <= room:
                batch.append(other)
                room -= other.rows
        for call in batch:
            self._waiting.remove(call)
        return batch

    def _run(self, batch: list[_Call]) -> None:
        try:
            outputs = self._network(*map(np.concatenate, zip(*(call.inputs for call in batch), strict=True)))
        except BaseException as error:
            for call in batch:
                call.outputs.set_exception(error)
            return
        start = 0
        for call in batch:
            call.outputs.set_result([each[start : start + call.rows] for each in outputs])
            start += call.rows
