"""Small graphs, each of which meets one corner of the tuned path."""

import numpy as np
import pytest

import pir
from pir.driver.compiler import build_artifact
from pir.ir import functions
from pir.ir.context import session
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Symbol

from .checking import check, program_of
from .graph import Graph, Unnamed

CASES = []
N, M = (5, 1, 19), (9, 33, 2)
NHWC = [0, 2, 3, 1]


def case(build):
    CASES.append(build)
    return build


@pytest.mark.parametrize("build", CASES, ids=lambda build: build.__name__)
def test_fused(build):
    results = build(graph := Graph())
    check([graph.returns(*results if isinstance(results, tuple) else [results])], ["fused"])


def test_softmax_of_huge_scaled_scores_is_finite():
    g = Graph()
    g.returns(g.softmax(g.scale(g.input((2, 19)), 0.3, 0.0), 1))
    (out,) = pir.compile(program_of([g]))(np.full((2, 19), [[-1e30], [3e30]], np.float32))
    np.testing.assert_allclose(out, 1 / 19, 1e-6)


def test_the_floor_of_softmax_replaces_the_clamp_of_exp():
    g = Graph()
    program = program_of([g.returns(g.softmax(g.input((2, 64)), 1))])
    program.run_passes("linalg-pipeline,cpu-schedule,cpu-approximate-math")
    assert "math.floored_exp" in str(program) and "math.exp" not in str(program)


def test_row_statistics_are_not_computed_anew_for_each_vector():
    """Inside a reduction, the parts of a concat are chosen vector by vector."""
    g = Graph()
    joined = g.concat([g.softmax(g.input((3, 300)), 1), g.input((3, 5))], 1)
    check([g.returns(g.max(joined, [1], False))], ["fused"])
    assert len(build_artifact(program_of([g])).launches) > 1


def test_column_reductions_fill_no_rows(monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    monkeypatch.setattr(Elements, "scratch", lambda *_: pytest.fail("a row is kept"))
    g = Graph()
    x = g.abs(g.input((5, 320)))
    check([g.returns(g.add(g.max(x, [0], True), g.min(x, [0], True)))], ["fused"])


def test_costly_epilogue_stays_in_its_tile():
    g = Graph()
    x = g.tanh(g.matmul(g.input((1, 9)), g.weight((9, 4))))
    check([g.returns(g.softmax(x, -1))], ["fused"])
    (program := program_of([g])).run_passes("linalg-pipeline,cpu-schedule")
    assert str(program).count("llvm.intr.fmuladd") == 1


def test_sizes_of_the_lowering_differ_from_the_schedulers():
    """The two meet in the cache of proofs."""
    g = Graph()
    program = program_of([g.returns(g.input((N,)))])
    with session():
        (value,) = functions.body(functions.main_function(program.module.operation)).arguments
        assert Symbol("s0", origin=value) != Symbol("s0")


def conv(g, x, shape, padding=0, groups=1):
    return g.conv2d(x, g.weight(shape), [1, 1], [padding] * 4, "EXPLICIT", [1, 1], groups)


@case
def operands_in_two_layouts(g):
    x, y = g.input((3, 4, 5)), g.transpose(g.input((3, 5, 4)), [0, 2, 1])
    z = g.transpose(g.input((5, 4, 3)), [2, 1, 0])
    return g.add(x, y), g.concat([y, z], 1)


@case
def whole_tensor_statistics_with_a_dynamic_inner_size(g):
    x = g.input((3, N))
    return g.add(x, g.unsqueeze(g.mean(g.input((1, 7)), [1], True), [0]))


@case
def batch_of_one_wide_matrix(g):
    return g.matmul(g.input((1, 7, 3)), g.input((1, 3, 4096)))


@case
def depthwise_convolution_into_batched_matmul(g):
    x = g.transpose(conv(g, g.input((2, 8, 3, 7)), (8, 1, 3, 3), 1, 8), NHWC)
    return g.matmul(x, g.input((2, 3, 8, 5)))


@case
def windows_along_different_axes(g):
    tall = conv(g, g.input((1, 8, 90, 1)), (8, 1, 3, 3), 1, 8)
    wide = conv(g, g.input((1, 8, 1, 90)), (8, 1, 3, 3), 1, 8)
    tall, wide = (g.reshape(g.transpose(x, NHWC), [90, 8]) for x in (tall, wide))
    return g.add(g.matmul(tall, g.weight((8, 512))), g.matmul(wide, g.weight((8, 512))))


@case
def part_of_a_concat_that_all_lanes_share(g):
    repeated = g.flatten(g.expand(g.input((3, 1)), [3, 64]), 0, 1)
    return g.sum(g.concat([g.input((256,)), repeated, g.input((256,))], 0), [0], "float32", False)


@case
def long_chain(g):
    x = g.input((N,))
    for _ in range(250):
        x = g.sin(x)
    return x


@case
def long_chain_of_views(g):
    x = g.input((6, 10))
    for _ in range(150):
        x = g.swap_sizes(g.transpose(x, [1, 0]), 0)
    return x


@case
def concat_of_many_parts(g):
    return g.concat([g.input((2, 3)) for _ in range(400)], 0)


@case
def rows_that_are_equal_by_a_check(g):
    left = g.matmul(g.input((Unnamed(N), 9)), g.weight((9, 8)))
    joined = g.concat([g.input((Unnamed(N), 3)), left], 1)
    return g.matmul(g.relu(joined), g.weight((11, 8)))


@case
def fixed_rows_that_dynamic_ones_must_equal(g):
    left = g.matmul(g.input(((5, 5, 5), 9)), g.weight((9, 8)))
    return g.softmax(g.concat([left, g.input((5, 3))], 1), 1)


@case
def batches_that_broadcast_when_the_model_runs(g):
    queries, keys = g.input((Unnamed((1, 3, 2)), N, 8)), g.input((Unnamed((4, 3, 1)), M, 8))
    return g.matmul(g.softmax(g.matmul(queries, keys, False, True), -1), keys)


@case
def result_with_fewer_rows_than_the_product(g):
    product = g.matmul(g.input((N, 9)), g.weight((9, 8)))
    rows = g.expand_as(small := g.exp(g.input(((1, 1, 19), 8))), product)
    return small, g.add(rows, g.max(product, [1], True))


@case
def result_beside_a_convolution_in_winograd_form(g):
    x = g.input((1, 16, N, M))
    y = g.relu(conv(g, x, (16, 16, 3, 3), 1))
    return y, g.softmax(g.add(y, conv(g, x, (16, 16, 1, 1))), 1)


@case
def winograd_form_of_a_concat(g):
    parts = [g.transpose(g.input((1, N, M, c)), [0, 3, 1, 2]) for c in (3, 14, 1)]
    return conv(g, g.concat(parts, 1), (17, 18, 3, 3), 1)


@case
def empty_depth_and_columns(g):
    x = g.matmul(g.input(((3, 0, 7), (0, 4, 2))), g.input(((0, 4, 2), (5, 3, 0))))
    return g.matmul(g.softmax(x, 1), g.input(((5, 3, 0), 9))), g.sum(x, [1], "float32", False)


@case
def flags_from_a_product(g):
    x = g.matmul(g.input((N, 9), "int32"), g.weight((9, 19), "int32", -3, 3))
    flags = g.less_than(x, g.input((19,), "int32"))
    return g.any(flags, [1], True), g.cast(g.where(flags, x, x), "uint8")


@case
def padded_channels_of_a_grouped_convolution(g):
    return conv(g, g.pad(g.input((1, 3, 4, 9)), [0, 0, 2, 1, 0, 0, 0, 0], 0), (32, 3, 3, 3), 0, 2)


@case
def winograd_form_of_what_all_channels_share(g):
    return conv(g, g.expand(g.input((2, 1, 14, 14)), [2, 16, 14, 14]), (16, 16, 3, 3), 1)


@case
def wide_windows_in_pieces(g):
    x = g.input((1, 16, (23, 4, 1), (30, 41, 9)))
    return tuple(conv(g, x, (16, 16, *window), 4) for window in ((9, 9), (5, 5), (1, 7)))


@case
def dilated_winograd_form_whose_tiles_lie_in_the_padding(g):
    x, weights = g.input((1, 32, 45, 31)), g.weight((32, 32, 3, 3))
    return g.conv2d(x, weights, [1, 1], [8] * 4, "EXPLICIT", [8, 8], 1)


@case
def windows_that_overhang_their_input(g):
    x, thin = g.input((2, 19, (2, 9, 3), (2, 3, 41))), g.input((1, 3, 1, (1, 4, 50)))

    def strided(x, shape, groups=1):
        return g.conv2d(x, g.weight(shape), shape[2:], [0] * 4, "EXPLICIT", [1, 1], groups)

    pools = (
        g.pool2d(x, [3, 5], [2, 3], [0, padding], False, exclusive, "NCHW", kind)
        for padding, exclusive, kind in ((1, True, "max"), (1, False, "avg"), (1, True, "avg"))
    )
    mean = g.pool2d(thin, [3, 2], [3, 2], [0, 0], False, True, "NCHW", "avg")
    convs = strided(x, (24, 19, 3, 3)), strided(x, (19, 1, 3, 3), 19), strided(thin, (16, 3, 4, 4))
    return (*pools, mean, *convs)


def test_a_window_may_not_overhang_by_a_whole_stride():
    g = Graph()
    x = g.input((1, 1, (3, 4, 5), 3))
    model = pir.compile(
        program_of([g.returns(g.pool2d(x, [3, 3], [2, 2], [0, 0], False, True, "NCHW", "max"))])
    )
    with pytest.raises(pir.Error, match="size 1 is too small for the window, which needs 2"):
        model(np.zeros((1, 1, 1, 3), np.float32))


@case
def lone_output_channels(g):
    x = g.input((2, 19, N, M))
    rows = g.matmul(g.input((N, 37)), g.weight((37, 1)))
    return conv(g, x, (1, 19, 5, 5), 2), conv(g, x, (1, 19, 1, 1)), rows


@case
def empty_constant_flags(g):
    x = g.input((0, 3))
    return g.where(g.less_than(g.positions(x, 0), g.positions(x, 1)), x, g.input(()))


@case
def a_function_of_empty_constants(g):
    return g.gelu(g.matmul(g.input((0, 0, 5)), g.weight((0, 3, 5)), False, True))


@case
def gather_of_no_positions_from_nothing(g):
    count = (0, 2, 0)
    index = g.expand_as(g.input((), "int64", 0, 2), g.input((count,)))
    return g.sum(g.take_along_axis(g.input(((0, 3, 2),)), index, 0), [0], "float32", False)


@pytest.mark.parametrize("optimize", [False, True])
def test_a_deep_product_does_not_drift(optimize):
    g = Graph()
    g.returns(g.matmul(g.input((7, (3, 9, 2))), g.input(((3, 9, 2), 17))))
    x, y = np.full((7, 100_003), 0.1, np.float32), np.ones((100_003, 17), np.float32)
    (out,) = pir.compile(program_of([g]), optimize=optimize)(x, y)
    np.testing.assert_allclose(out, 10_000.3, 2e-5)


def test_small_integer_weights_survive_the_round_trip():
    g = Graph()
    g.returns(g.matmul(g.input((3, 2), "int64", -2, 2), g.weight((2, 17), "int64", -2, 2)))
    check([g], ["round-trip"])
