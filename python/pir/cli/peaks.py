"""Measures this machine's peak arithmetic and bandwidth, to compare a profile with."""

import numpy as np

import pir
from pir.cli.crowding import Crowding
from pir.driver.report import Peaks
from pir.runtime.model import LaunchTime, Model

_CALLS = 30  # the best counts, and the first few run on cores that are still waking up
_SIDE = 384  # of a matrix that stays in the cache, and is large enough for any form of product
_ROWS_PER_THREAD = 768
# In elements. With its result, the last is more than most last-level caches hold.
_STREAMS = tuple(1 << power for power in range(14, 25))


def measure(model: Model, crowding: Crowding) -> Peaks:
    """With the instructions and the threads of the model."""
    options = f"cpu:{model.cpu}", model.threads
    rows = np.ones((_ROWS_PER_THREAD * model.threads, _SIDE), np.float32)
    weights = np.random.default_rng(0).random((_SIDE, _SIDE), np.float32)
    product = pir.compile(pir.trace(lambda x: x @ weights, x=rows), *options)
    stream = pir.compile(pir.trace(lambda x: x + 1, x=pir.Input([None])), *options)
    with crowding.watching():
        fastest = _best(product, rows)
        passes = [_best(stream, np.ones(elements, np.float32)) for elements in _STREAMS]
    bandwidths = {each.bytes: each.bytes / each.seconds for each in passes}
    return Peaks(fastest.operations / fastest.seconds, bandwidths)


def _best(model: Model, x: np.ndarray) -> LaunchTime:
    return min((model.profile(x).launches[0] for _ in range(_CALLS)), key=lambda t: t.seconds)
