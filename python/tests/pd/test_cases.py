"""Runs each op's table of cases against the same op in Paddle. `-k conv2d` picks a batch."""

from itertools import cycle, groupby

import numpy as np
import pytest

import pir
from pir.graph.core.ops import pd
from pir.graph.pd.cases import case, f32
from pir.graph.pd.kernel_key import kernels
from pir.ir import dtypes

from .calls import Call, build_program, check, compare
from .reference import FAULTY_IN_FLOAT64, KERNELS, run_in_paddle
from .samples import FORWARD_OPS, arguments, drawn, kernel_dtype, retyped

NO_TRUE_ANSWER = ("empty", "empty_like", "dequantize_linear")  # from Paddle's own kernel
BATCH = 10  # ops of a family that are compiled together, and share what kernels they can


def batches():
    for _, members in groupby(FORWARD_OPS, lambda op: op.schema.family):
        family = list(members)
        yield from (family[start : start + BATCH] for start in range(0, len(family), BATCH))


@pytest.mark.parametrize(
    "ops", [*batches()], ids=lambda ops: "-".join(op.schema.name for op in ops)
)
def test_cases(ops, real_paddle, tmp_path, request):
    """On both paths, with open and fixed sizes, the first in every dtype, and as we write it.

    Without --exhaustive, each case takes one of these forms on the tuned path, in turn.
    """
    plain, tuned, written = [], [], []
    for op in ops:
        calls = [Call(op, arguments(op, each)) for each in op.rules.cases]
        if request.config.getoption("exhaustive"):
            plain += [(calls[0], False), *((call, True) for call in calls)]
            tuned += [(call, dynamic) for call in calls for dynamic in (False, True)]
            tuned += [(call, False) for call in in_other_dtypes(op)]
        else:
            plain.append((calls[0], False))
            tuned += zip(calls, cycle([True, False]))
            tuned += [(call, False) for call in in_other_dtypes(op)[len(plain) % 4 :: 4]]
        written += filter(runs_in_paddle, calls)
    check(plain, optimize=False)
    check(tuned, optimize=True)
    if written:
        check_in_paddle(written, real_paddle, tmp_path / "inference.json")


def in_other_dtypes(op):
    first = arguments(op, op.rules.cases[0])
    own = kernel_dtype(op, first)
    others = {*map(dtypes.as_dtype, kernels()[op.schema.kernel.func].dtypes)} - {own}
    return [Call(op, retyped(op, first, own, other)) for other in sorted(others, key=str)]


def runs_in_paddle(call):
    """Whether it has results, and Paddle's CPU a kernel for its dtype."""
    schema = call.op.schema
    has_kernel = schema.kernel.func in KERNELS and schema.name not in NO_TRUE_ANSWER
    return has_kernel and call.expected and type(call.expected[0]) is np.ndarray


def check_in_paddle(calls, real_paddle, path):
    program, inputs = build_program([(call, True) for call in calls])
    program.save(path)
    assert len(pir.load(path).weights) == len(program.weights)
    expected = [(call, want) for call in calls for want in call.expected]
    for have, (call, want) in zip(real_paddle.run(path, *inputs), expected, strict=True):
        compare(have, want, f"{call} as written")


@pytest.mark.parametrize("name", FAULTY_IN_FLOAT64)
def test_paddle_still_has_its_fault_in_float64(name):
    op = pd[name]
    args = drawn(retyped(op, arguments(op, op.rules.cases[0]), dtypes.float32, dtypes.float64))
    program, inputs = build_program([(Call(op, args), False)])
    (ours,), (theirs,) = pir.compile(program)(*inputs), run_in_paddle(op, args)
    assert ours.shape == theirs.shape and not np.allclose(ours, theirs, 1e-10, 1e-10)


@pytest.mark.parametrize("seed", range(2))
def test_random_geometry(seed):
    """Ops whose index arithmetic has more corners than a table can list."""
    rng = np.random.default_rng(seed)

    def some(low, high, count=2):
        return rng.integers(low, high, count).tolist()

    cases = []
    for _ in range(3):
        x, strides, flags = f32[(2, 4, *some(5, 9))], some(1, 4), rng.random(2) < 0.5
        first, second = flags.tolist()
        filter, extras = f32[(4, 3, *some(1, 5))].weight, rng.integers(0, strides).tolist()
        transposed = strides, some(0, 3, 4), extras, [], "EXPLICIT", 1 + first, some(1, 3)
        resized = None, None, None, "NCHW", 0, *some(1, 20), [], "bilinear", first, int(second)
        pooled = some(3, 5), strides, some(0, 2), first, second, "NCHW", "avg"
        cases += [
            (pd.conv2d_transpose, case(x, filter, *transposed)),
            (pd.bilinear_interp, case(x, *resized)),
            (pd.pool2d, case(x, *pooled)),
        ]
    check([(Call(op, arguments(op, each)), True) for op, each in cases], optimize=True)
