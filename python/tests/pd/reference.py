"""What Paddle gives for a call of an op."""

from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from warnings import catch_warnings, filterwarnings

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as C

from pir.graph.core.ops import as_list
from pir.ir import dtypes

from .samples import Given, kernel_dtype, mapped, retyped

paddle.disable_signal_handler()  # which can hang after a crash

KERNELS = paddle.base.core._get_registered_phi_kernels()
FAULTY_IN_FLOAT64 = ("lp_pool2d", "shuffle_channel")  # one calls powf, one copies half the bytes


def expected(op, args):
    """Where Paddle's CPU has no kernel for a dtype, that for another stands in."""
    own = kernel_dtype(op, args)
    wider = [dtypes.float32] if own.is_float else [dtypes.int64, dtypes.int32, dtypes.float64]
    registered = KERNELS.get(op.schema.kernel.func, [])
    usable = [d for d in (own, *wider) if f"(CPU, Undefined(AnyLayout), {d})" in registered]
    used = next(iter(usable), own if own.is_float else dtypes.int64)
    if op.schema.name in FAULTY_IN_FLOAT64:
        used = dtypes.float32
    if (op.schema.name, own) == ("exp", dtypes.complex128):  # which Paddle computes with expf
        used = dtypes.complex64
    if own.widened is not own:  # Paddle's CPU rounds after every step; ours computes in float32
        used = own.widened
    results = run_in_paddle(op, retyped(op, args, own, used))
    if draws(op, args):
        return [
            Drawn(own.numpy if r.dtype == used.numpy and used is not own else r.dtype, r.shape)
            for r in results
        ]
    return [Substitute(r, own) if r.dtype == used.numpy and used is not own else r for r in results]


def draws(op, args):
    return "RandomTrait" in op.schema.traits and not args.get("is_test")


class Drawn(NamedTuple):
    """All that random results have in common. `test_random.py` checks their distributions."""

    dtype: np.dtype
    shape: tuple[int, ...]


class Substitute:
    """A result of the stand-in dtype. Ours has its own, unless the op fixes it."""

    def __init__(self, array, own):
        self.array, self.own = array, own


@contextmanager
def in_paddle(op, args):
    """A static program with the op. Gives it, its feed, its arguments' values and its results."""
    feed = {}

    def data(given):
        name = f"x{len(feed)}"
        feed[name] = given.array
        value = paddle.static.data(name, given.array.shape, given.sample.dtype.name)
        value.stop_gradient = not given.sample.dtype.is_float
        return value

    def attribute(argument, value):
        if argument.type == "Place":
            return paddle.CPUPlace()
        if argument.kind == "dtype":
            return getattr(paddle.base.core.DataType, str(value or "undefined").upper())
        return value

    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program()), catch_warnings():
            filterwarnings("ignore", "Tensor do not have 'place'")  # Paddle's `arange` asks for it
            values = mapped(data, Given, args)
            build = STAND_INS.get(op.schema.name) or getattr(C, op.schema.name)
            results = build(*(attribute(a, values[a.name]) for a in op.schema.args))
            outputs = op.schema.outputs
            if isinstance(results, list | tuple) and len(results) == len(outputs) > 1:
                pairs = zip(results, outputs, strict=True)
                results = [result for result, output in pairs if output in op.schema.results]
            yield program, feed, values, as_list(results)
    finally:
        paddle.disable_static()


def run_in_paddle(op, args):
    with in_paddle(op, args) as (program, feed, _, results):
        executor = paddle.static.Executor(paddle.CPUPlace())
        if not op.schema.results:
            return []
        # Some ops attach LoD to their results, which Paddle will not convert, and a scope keeps.
        scope = paddle.static.Scope()
        found = executor.run(program, feed, results, scope=scope, return_numpy=False)
        return list(map(np.array, found))


def position_of_extreme(function, x, axis, keepdims, flatten, dtype):
    return function(x, None if flatten else axis, keepdims, dtype)


def attention(q, k, v, _seed, mask, _dropout, causal, *_):
    k, v = (x.repeat_interleave(q.shape[2] // x.shape[2], 2) for x in (k, v))
    scores = paddle.einsum("bqhd,bkhd->bhqk", q, k) / paddle.full([], q.shape[3] ** 0.5, q.dtype)
    if causal:
        hidden = paddle.full([q.shape[1], k.shape[1]], -1e30, q.dtype)
        mask = paddle.triu(hidden, k.shape[1] - q.shape[1] + 1)
    return paddle.einsum("bhqk,bkhd->bqhd", F.softmax(scores if mask is None else scores + mask), v)


def rms_norm(x, scale, shape, epsilon):
    squares = (x * x).mean(list(range(-len(shape), 0)), keepdim=True)
    return x * scale / (squares + paddle.full([], epsilon, x.dtype)).sqrt()


def dequantize(x, scale, _zero, _accum, _state, axis, _bits, _qmin, qmax, *_):
    """Paddle's own entry for this op names the kernel that quantises."""
    shape = [-1 if position == axis else 1 for position in range(x.ndim)]
    return x.astype(scale.dtype) * scale.reshape(shape) / qmax


def column_ranges(matrices, start, length):
    return [x[:, start:][:, : None if length < 0 else length] for x in matrices]


def with_bias(convolve):
    return lambda x, filter, bias, *attributes: (
        convolve(x, filter, *attributes) + bias.reshape([-1] + [1] * (x.ndim - 2))
    )


# Ops that Paddle's Python cannot build or its CPU cannot run, in terms of those that it can.
STAND_INS = {
    "argmax": partial(position_of_extreme, paddle.argmax),
    "argmin": partial(position_of_extreme, paddle.argmin),
    "assert": lambda cond, data, _: paddle.static.nn.control_flow.Assert(cond, data),
    "depthwise_conv2d_bias": with_bias(C.depthwise_conv2d),
    "depthwise_conv3d_bias": with_bias(C.conv3d),
    "dequantize_linear": dequantize,
    # Python turns integers into floats before the op sees them.
    "divide": lambda x, y: (
        C.divide if x.is_floating_point() or x.is_complex() else C.trunc_divide
    )(x, y),
    "empty": lambda *args: paddle.zeros_like(C.empty(*args)),
    "empty_like": lambda *args: paddle.zeros_like(C.empty_like(*args)),
    "flash_attn": attention,
    "legacy_matmul": lambda x, y, *flags: C.matmul(x, y, *flags[:2]) * flags[2],
    "lrn": lambda x, n, k, alpha, beta, layout: F.local_response_norm(
        x, n, alpha * n, beta, k, layout.replace("AnyLayout", "NCHW")
    ),
    "partial_concat": lambda *args: paddle.concat(column_ranges(*args), 1),
    "partial_sum": lambda *args: paddle.add_n(column_ranges(*args)),
    "range_v2": lambda start, end, step, dtype, place: C.arange(
        start, end + step.sign() * (1e-3 if end.is_floating_point() else 1), step, dtype, place
    ),
    "rms_norm": rms_norm,
    "rnn": lambda *args: C.rnn(*args)[::2],  # without the state of dropout
}
