import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from isthmus.models.batching import MOST_ROWS, Batching
from tests.support.servers import eventually


def call_while_busy(network, arrays):
    """The ended calls, and the shapes of the batches that they ran in."""
    released, batches = threading.Event(), []

    def held(array):
        batches.append(array.shape)
        released.wait(30)
        return network(array)

    batching = Batching(held)
    with ThreadPoolExecutor(1 + len(arrays)) as pool:
        pool.submit(batching, np.zeros((1, 1)))
        eventually(lambda: batches, "the first call")
        calls = [pool.submit(batching, array) for array in arrays]
        eventually(lambda: len(batching._waiting) == len(arrays), "the other calls")
        released.set()
    return calls, sorted(batches[1:])


def test_waiting_calls_of_one_shape_run_together_and_each_gets_its_own_rows():
    random = np.random.default_rng(0)
    arrays = [random.random(shape) for shape in [(1, 3), (2, 3), (1, 5), (4, 3), (MOST_ROWS, 3)]]

    calls, batches = call_while_busy(lambda array: [2 * array, array.sum(axis=1)], arrays)

    assert batches == [(1, 5), (7, 3), (MOST_ROWS, 3)]
    for call, array in zip(calls, arrays, strict=True):
        np.testing.assert_equal(call.result(), [2 * array, array.sum(axis=1)])


def test_an_error_reaches_every_caller_in_the_batch():
    def out_of_memory(array):
        raise MemoryError

    calls, batches = call_while_busy(out_of_memory, [np.ones((1, 3))] * 2)

    assert batches == [(2, 3)]
    assert [type(call.exception()) for call in calls] == [MemoryError] * 2
