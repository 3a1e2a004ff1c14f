"""The usual kinds of parallelism, on real MPI ranks, against NumPy."""

from collections import Counter

import numpy as np
import pytest

import pir
from pir import ops
from pir.dist import Partial, ProcessMesh, Replicate, Shard, reshard, shard, shard_tensor

GRID = ProcessMesh([[0, 1], [2, 3]], ["dp", "mp"])
LINE = ProcessMesh([0, 1, 2, 3], ["mp"])
random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def collectives(program):
    return Counter(transfer.op for transfer in pir.dist.report(program).collectives)


def mlp_gradients(x, up, down):
    """Of the sum of the squares of tanh(x @ up) @ down."""
    x, hidden = (each.reshape(-1, each.shape[-1]) for each in (x, np.tanh(x @ up)))
    out = hidden @ down
    return (out**2).sum(), x.T @ (2 * out @ down.T * (1 - hidden**2)), hidden.T @ (2 * out)


def data_and_sequence(example):
    """A batch of 1 leaves two ranks empty, and 5 positions do not divide."""
    weights = example.random_weights(1, 16)
    program = shard(example.transformer(weights, 2), GRID, {"x": [Shard(0), Shard(1)]})
    calls = [[normal(3, 5, 16)], [normal(1, 4, 16)]]
    return program, lambda rank: calls, lambda rank, x: [example.numpy_block(x, weights, 2)]


def training_step(example):
    """Data and tensor parallelism. The weights are inputs, of which a rank has its blocks."""

    def loss(x, up, down):
        return ops.square(ops.tanh(x @ up) @ down).sum()

    inputs = {"x": pir.Input(["batch", "length", 6]), "up": normal(6, 8), "down": normal(8, 3)}
    gradients = pir.grad(pir.trace(loss, **inputs), wrt=["up", "down"])

    def step(x, up, down):
        value, by_up, by_down = gradients(x, up, down)
        return {"loss": value, "new_up": up - 0.1 * by_up, "new_down": down - 0.1 * by_down}

    columns, rows = [Replicate(), Shard(1)], [Replicate(), Shard(0)]
    blocks = {"up": columns, "down": rows, "new_up": columns, "new_down": rows}
    program = shard(pir.trace(step, **inputs), GRID, {"x": [Shard(0)], **blocks}, local=blocks)
    assert collectives(program).keys() == {"all_reduce"}
    x, up, down = normal(3, 5, 6), inputs["up"], inputs["down"]

    def own(rank, up, down):
        return np.split(up, 2, 1)[rank % 2], np.split(down, 2, 0)[rank % 2]

    def expected(rank, *_):
        value, by_up, by_down = mlp_gradients(x, up, down)
        return [value, *own(rank, up - 0.1 * by_up, down - 0.1 * by_down)]

    return program, lambda rank: [[x, *own(rank, up, down)]], expected


def pipeline(example):
    """Two stages take two micro-batches forwards and backwards."""
    first, second = GRID.get_mesh_with_dim("dp")
    up, down = normal(6, 8), normal(8, 3)

    def stages(x):
        hidden = ops.tanh(x @ shard_tensor(pir.parameter("up", up), first, [Shard(1)]))
        hidden = reshard(hidden, second, [Shard(1)])
        out = hidden @ shard_tensor(pir.parameter("down", down), second, [Shard(0)])
        return (out * out).sum()

    inputs = dict.fromkeys("ab", pir.Input(["batch", 6]))
    program = pir.grad(pir.trace(lambda a, b: stages(a) + stages(b), **inputs), ["up", "down"])
    report = pir.dist.report(program)
    sends = [t for t in report.collectives if t.op == "send" and t.shape == (16, 4)]
    assert [send.mesh for send in sends] == [first, first, second, second]
    calls = [[normal(5, 6), normal(5, 6)]]
    return program, lambda rank: calls, lambda rank, *x: mlp_gradients(np.stack(x), up, down)


def irregular(example):
    """Sizes that depend on data, a loop, a NaN, and a table whose rows are split."""
    table, ids = normal(7, 3), np.array([6, 0, 3, 3, 5])

    def forward(x, ids):
        x = shard_tensor(x, LINE, [Shard(0)])
        rows = shard_tensor(pir.parameter("table", table), GRID, [Shard(0)])
        ids = shard_tensor(ids, GRID, [Replicate(), Shard(0)])
        positive = shard_tensor(ops.masked_select(x, x > 0), LINE, [Shard(0)])
        (doubled,) = pir.while_loop(lambda y: y.sum() < 50, lambda y: [y * 2], [positive])
        taken = ops.embedding(ids, rows)
        added = ops.index_add(rows, ids, taken, 0)
        return doubled + 1, taken, added, ops.log(x).max(0), ops.argsort(x, 1)[0], 12 // (ids + 1)

    def expected(rank, x, ids):
        doubled, added = x[x > 0], table.copy()
        while doubled.sum() < 50:
            doubled = doubled * 2
        np.add.at(added, ids, table[ids])
        with np.errstate(invalid="ignore"):
            return doubled + 1, table[ids], added, np.log(x).max(0), np.sort(x, 1), 12 // (ids + 1)

    x = np.abs(normal(6, 3))
    x[2, 1] = -1
    program = pir.trace(forward, x=pir.Input(["n", 3]), ids=pir.Input(["m"], "int64"))
    return program, lambda rank: [[x, ids]], expected


def planned(example):
    """Only a quarter of each weight fits. The sizes of the call are not those planned for."""
    up, down = normal(64, 128), normal(128, 64)

    def mlp(x):
        return ops.tanh(x @ pir.parameter("up", up) / 8) @ pir.parameter("down", down)

    program = pir.trace(mlp, x=pir.Input(["batch", 64]))
    program = pir.dist.plan(program, GRID, up.nbytes * 3 // 4, {"x": (2, 64)}, target="cpu:haswell")
    calls = [[normal(5, 64)]]
    return program, lambda rank: calls, lambda rank, x: [np.tanh(x @ up / 8) @ down]


def test_on_four_ranks(each_cluster, example):
    kinds = data_and_sequence, training_step, pipeline, irregular, planned
    cases = [kind(example) for kind in kinds]
    found = each_cluster.run(4, *((program, calls) for program, calls, _ in cases))
    for (_, calls, expected), by_rank in zip(cases, found, strict=True):
        for rank, by_call in enumerate(by_rank):
            for inputs, outputs in zip(calls(rank), by_call, strict=True):
                for have, want in zip(outputs, expected(rank, *inputs), strict=True):
                    np.testing.assert_allclose(have, want, rtol=1e-4, atol=1e-4)


def test_the_example_runs_tensor_parallel(cluster, example):
    done = cluster.python(2, example.folder / "run.py")
    assert done.returncode == 0, done.stderr
    x = np.random.default_rng(1).standard_normal((3, 10, 64), np.float32)
    norm = np.linalg.norm(example.numpy_block(x, example.random_weights(1, 64), 4))
    assert f"its norm {norm:.2f}." in done.stdout
    assert "all_reduce  mp     float32[3, 10, 64]      2" in done.stdout


def test_a_rank_holds_only_the_weights_of_its_stage(tmp_path):
    up, down = normal(64, 256), normal(256, 64)
    program = pir.trace(
        lambda x: x @ pir.parameter("up", up) @ pir.parameter("down", down), x=normal(2, 64)
    )
    program = shard(program, GRID[0], {"up": [Shard(1)], "down": (GRID[1], [Shard(0)])})
    pir.dist.export(program, path := tmp_path / "model.pirx")
    for rank, load in enumerate(pir.dist.report(program).ranks):
        held = pir.runtime.pirx.read(pir.runtime.pirx.path_of_rank(path, rank)).weights
        assert sum(weight.nbytes for weight in held) == load.weights
        assert up.nbytes / 2 <= load.weights < up.nbytes * 0.6


def test_sequence_parallelism_needs_no_all_reduce():
    up, down = normal(8, 32), normal(32, 8)

    def forward(x):
        whole = reshard(ops.layer_norm(x, None, None, begin_norm_axis=2), LINE, [Replicate()])
        return {"y": x + ops.relu(whole @ pir.parameter("up", up)) @ pir.parameter("down", down)}

    placements = {"x": [Shard(1)], "y": [Shard(1)], "up": [Shard(1)], "down": [Shard(0)]}
    program = shard(pir.trace(forward, x=normal(2, 12, 8)), LINE, placements, local=["x", "y"])
    assert collectives(program) == {"all_gather": 1, "reduce_scatter": 1}


@pytest.mark.parametrize("optimize", [True, False])
def test_one_rank_needs_no_mpi(optimize):
    one, weight, x = ProcessMesh([0]), normal(3, 4), normal(2, 3)
    program = pir.trace(lambda x: x @ pir.parameter("w", weight), x=x)
    program = shard(program, one, {"w": [Shard(0)], "x": [Partial()]})
    np.testing.assert_allclose(pir.compile(program, optimize=optimize)(x)[0], x @ weight, 1e-5)
