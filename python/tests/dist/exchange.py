"""Under mpiexec: checks each collective against its definition.

The arguments are the bytes of a rank's block, and the most that one MPI operation may carry.
"""

import json
import sys

import numpy as np
from mpi4py import MPI

from pir.runtime import collectives

block_bytes, collectives._MOST_BYTES = map(int, sys.argv[1:])
world = MPI.COMM_WORLD.Dup()
rank, ranks, length = world.rank, list(range(world.size)), block_bytes // 4
subject = collectives.Collectives(MPI, world)


def block(source, target=0):
    return np.arange(length, dtype=np.int32) * 7 + (100 * source + target)


def run(op, sent, blocks, **arguments):
    received = np.zeros((blocks, length), np.int32)
    description = json.dumps({"op": op, "dtype": "int32", **arguments}).encode()
    subject.run(description, np.asarray(sent), received)
    return received


def check(found, expected):
    assert all(np.array_equal(*pair) for pair in zip(found, expected, strict=True))


# The meshes overlap, so these messages are still on their way while a group is made.
ring = {"source": ranks, "target": ranks[1:] + ranks[:1]}
run("send", block(rank), 0, **ring)
line = {"mesh": ranks, "axes": [0]}
check(run("all_reduce", block(rank), 1, **line, reduction="sum"), [sum(map(block, ranks))])
check(run("recv", [], 1, **ring), [block(ranks[rank - 1])])
subject.finish_sending()

check(run("all_gather", block(rank), len(ranks), **line), map(block, ranks))
for_each = np.stack([block(rank, target) for target in ranks])
check(run("all_to_all", for_each, len(ranks), **line), (block(each, rank) for each in ranks))
total = run("reduce_scatter", for_each, 1, **line, reduction="sum")
check(total, [sum(block(each, rank) for each in ranks)])

if rank == 0:
    run("send", block(0), 0, source=[0], target=ranks[1:])
else:
    check(run("recv", [], 1, source=[0], target=ranks[1:]), [block(0)])
