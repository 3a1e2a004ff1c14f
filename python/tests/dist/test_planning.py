"""Reports and plans, none of which runs anything."""

import numpy as np
import pytest

import pir
from pir.dist import ProcessMesh, Replicate, Shard, plan, report, shard

WIDTH, HEADS = 512, 8
SHAPES = {"x": (1, 128, WIDTH)}
ACTIVATION, WEIGHTS = 128 * WIDTH * 4, 12 * WIDTH * WIDTH * 4  # bytes


@pytest.fixture(scope="module")
def block(example):
    shapes = example.weight_shapes(1, WIDTH)
    weights = {name: np.broadcast_to(np.float32(0), shape) for name, shape in shapes.items()}
    return example.transformer(weights, HEADS)


def test_a_block_needs_two_all_reduces(example, block):
    mesh = ProcessMesh(range(4), ["mp"])
    found = report(shard(block, mesh, example.tensor_parallel(block.weights)), SHAPES)
    ring = ACTIVATION * 2 * 3 // 4
    assert [(t.op, t.axes, t.bytes) for t in found.collectives] == [
        ("all_reduce", ("mp",), ring)
    ] * 2
    for load in found.ranks:
        assert (load.weights, load.sent) == (WEIGHTS // 4, 2 * ring)
        assert 2 * ACTIVATION <= load.activations <= 8 * ACTIVATION


def test_the_planner_does_as_well_unaided(block):
    limit = WEIGHTS // 4 + 6 * ACTIVATION
    found = report(plan(block, ProcessMesh(range(4)), limit, SHAPES), SHAPES)
    assert max(load.memory for load in found.ranks) <= limit
    assert max(load.sent for load in found.ranks) <= 2 * ACTIVATION * 2 * 3 // 4


def test_the_planner_splits_a_large_batch_and_keeps_annotations():
    weight = np.zeros((256, 256), np.float32)
    program = pir.trace(lambda x: x @ pir.parameter("w", weight), x=pir.Input(["n", 256]))
    mesh, shapes = ProcessMesh([[0, 1], [2, 3]]), {"x": (4096, 256)}
    fixed = shard(program, mesh, {"w": [Replicate(), Shard(1)]})
    planned = plan(fixed, mesh, shapes=shapes, flops=1e9)
    planned.run_passes("dist-propagate")
    assert "[<#mesh, [0, -1]>, <#mesh, [-1, 1]>] -> [<#mesh, [0, 1]>]" in str(planned)
    with pytest.raises(pir.Error, match=r"found no plan .* within 1,000 bytes a rank"):
        plan(program, mesh, 1000)
    with pytest.raises(pir.Error, match="check flops, bandwidth and latency"):
        plan(program, mesh, latency=float("inf"))


def test_memory_is_that_of_the_target():
    """Each rank has two columns of the weight, which are padded to whole vectors."""
    weight, mesh = np.zeros((1000, 4), np.float32), ProcessMesh([0, 1])
    program = pir.trace(lambda x: x @ pir.parameter("w", weight), x=pir.Input([1, 1000]))
    sharded = shard(program, mesh, {"w": [Shard(1)]})
    wide, narrow = (report(sharded, target=f"cpu:{cpu}").ranks[0] for cpu in ("znver4", "nehalem"))
    assert wide.weights % (1000 * 64) == narrow.weights % (1000 * 16) == 0
    plan(sharded, mesh, narrow.memory, target="cpu:nehalem")
    with pytest.raises(pir.Error, match="found no plan"):
        plan(sharded, mesh, narrow.memory, target="cpu:znver4")
    with pytest.raises(pir.Error, match="only run on the CPU"):
        report(sharded, target="cuda")


def test_the_program_does_not_grow_with_the_mesh(example, block):
    placements = {"x": [Shard(0)], **example.tensor_parallel(block.weights, Replicate())}

    def lines(*shape):
        program = shard(block, ProcessMesh(np.arange(np.prod(shape)).reshape(shape)), placements)
        program.run_passes("dist-pipeline")
        return str(program).count("\n")

    assert lines(128, 8) <= lines(2, 2) < 100


def test_an_op_without_a_rule_is_remarked_on():
    def forward(x):
        x = pir.dist.shard_tensor(x, ProcessMesh([0, 1]), [Shard(0)])
        return pir.cond(x.sum() > 0, lambda: x, lambda: -x)

    (remark,) = report(pir.trace(forward, x=pir.Input([4]))).remarks
    assert remark.startswith(__file__)
    assert remark.endswith("'scf.if' op has no sharding rule, and is replicated")
