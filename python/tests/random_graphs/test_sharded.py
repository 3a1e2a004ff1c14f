"""Random graphs with random shardings, on real MPI ranks, against the NumPy reference."""

import os
import random

import pytest
from mlir import ir

from pir.dist import Partial, ProcessMesh, Replicate, Shard
from pir.graph.dist.attributes import Codec
from pir.graph.dist.placements import Sharding, are_compatible
from pir.ir import functions
from pir.ir.context import session
from pir.ir.scalar import create

from .checking import compare, program_of
from .generator import random_graph
from .graph import RUNS

GRAPHS = 4  # in one program
FIRST, COUNT = map(int, os.environ.get("PIR_SHARDED_SEEDS", "0:1").split(":"))
MESHES = {
    2: [[0, 1], [[1], [0]], [0], [1]],
    3: [[0, 1, 2], [2, 0, 1], [0, 1], [1, 2], [2]],
    4: [[[0, 1], [2, 3]], [0, 1, 2, 3], [[3, 1], [0, 2]], [0, 1], [2, 3], [[[0, 1]], [[2, 3]]]],
}


def random_sharding(rng, meshes, rank):
    mesh = meshes[0] if rng.random() < 0.75 else rng.choice(meshes)
    options = [Replicate(), Partial(rng.choice(["sum", "max", "prod"])), *map(Shard, range(rank))]
    weights = [1, 0.5, *[4 / max(rank, 1)] * rank]
    while not are_compatible(placements := rng.choices(options, weights, k=mesh.ndim)):
        pass
    return Sharding(mesh, rank, tuple(placements))


def shard_at_random(program, ranks, seed):
    """Annotates most inputs and weights, and some of what is computed from them."""
    rng, meshes = random.Random(seed), list(map(ProcessMesh, MESHES[ranks]))
    with session():
        entry = functions.body(functions.main_function(program.module.operation))
        places = [(x, 0.7, ir.InsertionPoint.at_block_begin(entry)) for x in entry.arguments]
        for op in entry.operations:
            if op.name == "pd.parameter" or not _is_a_size(op):
                chance = 0.6 if op.name == "pd.parameter" else 0.15
                places += [(x, chance, ir.InsertionPoint.after(op)) for x in op.results]
        for x, chance, place in places:
            if rng.random() < chance:
                attribute = Codec().attribute(random_sharding(rng, meshes, x.type.rank))
                with place:
                    new = create("dist.shard_tensor", x.type, [x], dist_attr=attribute)
                x.replace_all_uses_except(new, new.owner.operation)
    return program


def _is_a_size(op):
    """Whether it is a constant, or computed from sizes: other ops may need to know its elements."""
    if op.name in ("pd.shape64", "pd.parameter"):
        return op.name == "pd.shape64"
    return all(isinstance(x, ir.OpResult) and _is_a_size(x.owner) for x in op.operands)


@pytest.mark.parametrize("ranks", MESHES)
@pytest.mark.parametrize("batch", range(FIRST, FIRST + COUNT))
def test_random_shardings_change_no_answer(cluster, ranks, batch):
    seed = (batch * len(MESHES) + ranks) * GRAPHS
    graphs = list(map(random_graph, range(seed, seed + GRAPHS)))
    inputs = [v for graph in graphs for v in graph.values if v.op == "input"]
    calls = [[x.array(run) for x in inputs] for run in range(RUNS)]
    program = shard_at_random(program_of(graphs), ranks, seed)
    (by_rank,) = cluster.run(ranks, (program, lambda rank: calls))
    results = [v for graph in graphs for v in graph.results]
    for rank, by_run in enumerate(by_rank):
        for run, outputs in enumerate(by_run):
            for position, (have, value) in enumerate(zip(outputs, results, strict=True)):
                compare(have, value, run, f"result {position} of run {run} on rank {rank}")
