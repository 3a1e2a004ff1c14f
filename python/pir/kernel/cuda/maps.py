"""The schedule for elementwise work and views: a vector for each thread, neighbours side by side.

A thread also runs short reductions by itself, such as the window of a depthwise convolution.
"""

from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.nests import THREADS, Nest
from pir.symbolic import ceildiv, product


def schedule(launcher: Launcher, nest: Nest) -> None:
    lanes = nest.lanes(groups := nest.groups())
    vectors = product(nest.shape) // lanes
    with launcher.grid("map", nest.nodes, ceildiv(vectors, THREADS), THREADS) as thread:
        position = thread.block * THREADS + thread.number
        with thread.code.if_nonnegative(vectors - 1 - position):
            thread.store(nest.at(thread.vector_at(position, groups, lanes)))
