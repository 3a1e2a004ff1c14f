"""Every pair of placements, on real MPI ranks. Each rank gives and gets only its own blocks."""

import itertools

import numpy as np
import pytest

import pir
from pir.dist import Partial, ProcessMesh, Replicate, Shard
from pir.graph.dist.placements import are_compatible

UFUNCS = {
    **{"sum": np.add, "avg": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum},
    **{"any": np.logical_or, "all": np.logical_and},
}


def layouts(mesh, reductions=("sum",)):
    each = [Replicate(), Shard(0), Shard(1), *map(Partial, reductions)]
    return [(mesh, p) for p in itertools.product(each, repeat=mesh.ndim) if are_compatible(p)]


def random_blocks(rng, shape, dtype, mesh, placements):
    """What each rank holds of a random tensor. Padding is NaN, or else as random as the rest."""
    parts = [n if p.is_partial() else 1 for n, p in zip(mesh.shape, placements, strict=True)]
    padded = list(shape)
    for ranks, placement in zip(mesh.shape, placements, strict=True):
        if placement.is_shard():
            padded[placement.dim] += -shape[placement.dim] % ranks
    stack = rng.integers(0, 2 if dtype == "bool" else 4, (*parts, *padded)).astype(dtype)
    if stack.dtype.kind == "f":
        stack[..., shape[0] :, :] = stack[..., shape[1] :] = np.nan
    blocks = {}
    for place in np.ndindex(*mesh.shape):
        block = stack[tuple(i % n for i, n in zip(place, parts, strict=True))]
        for i, ranks, placement in zip(place, mesh.shape, placements, strict=True):
            block = np.split(block, ranks, placement.dim)[i] if placement.is_shard() else block
        blocks[mesh.mesh[place]] = block
    return blocks


class Pairs:
    """One program that takes a tensor in each source layout, and gives it in each target's."""

    def __init__(self, shape, dtype, sources, targets):
        rng = np.random.default_rng(0)
        self.shape, self.pairs = shape, list(itertools.product(sources, targets))
        self.blocks = {source: random_blocks(rng, shape, dtype, *source) for source in sources}
        inputs = {f"x{i}": source for i, source in enumerate(sources)}
        outputs = {f"{x}.{i}": target for x in inputs for i, target in enumerate(targets)}
        copies = pir.trace(
            lambda **given: {name: given[name.partition(".")[0]] for name in outputs},
            **dict.fromkeys(inputs, pir.Input(shape, dtype)),
        )
        placed = inputs | outputs
        self.job = pir.dist.shard(copies, sources[0][0], placed, local=list(placed)), self.inputs

    def inputs(self, rank):
        """A rank outside a tensor's mesh passes anything of the right type."""
        return [[each.get(rank, np.ones_like(each[min(each)])) for each in self.blocks.values()]]

    def check(self, by_rank):
        for position, (source, target) in enumerate(self.pairs):
            want = whole(self.blocks[source], self.shape, *source)[0]
            found = {rank: outputs[position] for rank, (outputs,) in enumerate(by_rank)}
            for have in whole(found, self.shape, *target):
                assert have.dtype == want.dtype
                np.testing.assert_allclose(have, want, 1e-6, err_msg=f"{source} to {target}")


def whole(blocks, shape, mesh, placements):
    """The tensor that the blocks make up, once for each copy that the ranks have of it."""

    def copies(ranks, placements):
        if not placements:
            return [blocks[ranks]]
        first, rows = placements[0], [copies(row, placements[1:]) for row in ranks]
        if first.is_replicated():
            return [copy for row in rows for copy in row]
        return [joined(parts, first) for parts in zip(*rows, strict=True)]

    return [copy[: shape[0], : shape[1]] for copy in copies(mesh.mesh, placements)]


def joined(parts, placement):
    if placement.is_shard():
        return np.concatenate(parts, placement.dim)
    total = UFUNCS[placement.reduce_type].reduce(parts, dtype=parts[0].dtype)
    return total / len(parts) if placement.reduce_type == "avg" else total


def on_two_ranks():
    mesh = ProcessMesh([0, 1])
    for dtype, reductions in (
        ("float32", ("sum", "avg", "prod", "max", "min")),
        ("bool", ("any", "all")),
        ("float16", ("sum",)),
    ):
        yield Pairs((3, 4), dtype, layouts(mesh, reductions), layouts(mesh, reductions))


def on_three_ranks():
    """4 rows leave the third rank empty. Then between meshes that overlap."""
    every = layouts(ProcessMesh([2, 0, 1]), ("sum", "max"))
    yield Pairs((4, 5), "int32", every, every)
    first, second = (layouts(ProcessMesh(ranks))[1:] for ranks in ([0, 1], [1, 2]))
    yield Pairs((4, 5), "float32", first + every[1:2], second + every[2:3])


def on_four_ranks():
    for mesh in (ProcessMesh([[0, 1], [2, 3]]), ProcessMesh([0, 1, 2, 3])):
        yield Pairs((5, 3), "float32", layouts(mesh), layouts(mesh))


@pytest.mark.parametrize(
    "ranks, cases", [(2, on_two_ranks), (3, on_three_ranks), (4, on_four_ranks)]
)
def test_every_pair_of_placements(cluster, ranks, cases):
    every = list(cases())
    for pairs, by_rank in zip(every, cluster.run(ranks, *(p.job for p in every)), strict=True):
        pairs.check(by_rank)
