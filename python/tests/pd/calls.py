"""Calls of ops as programs of ours, and comparing their results with Paddle's."""

from functools import partial

import numpy as np

import pir
from pir.graph.core.ops import as_list
from pir.ir import dtypes

from .reference import Drawn, Substitute, expected
from .samples import Given, drawn, mapped

TOLERANCE = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 2e-5, "float64": 1e-11}


class Call:
    """An op, arguments with their elements drawn, and the results that Paddle gives."""

    def __init__(self, op, args):
        self.op, self.args = op, drawn(args)
        self.expected = expected(op, self.args)

    def __repr__(self):
        return f"{self.op}({', '.join(f'{name}={value}' for name, value in self.args.items())})"


def check(runs, optimize):
    check_with(runs, partial(pir.compile, threads=2, optimize=optimize))


def check_with(runs, compile):
    """All the calls go in one program, since compiling is what takes the time."""
    program, inputs = build_program(runs)
    outputs = iter(compile(program)(*inputs))
    for call, dynamic in runs:
        for position, want in enumerate(call.expected):
            what = f"result {position} of {call} with {'dynamic' if dynamic else 'static'} sizes"
            compare(next(outputs), want, what)
    assert next(outputs, None) is None


def traced(function, calls):
    """A program whose inputs and weights are the calls' tensors, and the arrays for its inputs.

    The function gets each call's arguments. `calls` pairs them with whether their sizes stay open.
    """
    names, specs, inputs = {}, {}, []

    def declare(given, is_open):
        sample = given.sample
        name = names[given, is_open] = f"x{len(names)}"
        if not sample.is_weight:
            shape = [None if is_open and not sample.is_fixed else size for size in sample.shape]
            specs[name] = pir.Input(shape, sample.dtype)
            inputs.append(
                given.array.view(np.uint16) if sample.dtype is dtypes.bfloat16 else given.array
            )

    def build(**tensors):
        def find(given, is_open):
            name = names[given, is_open]
            return tensors[name] if name in tensors else pir.parameter(name, given.array)

        return function(*(mapped(partial(find, is_open=open), Given, args) for args, open in calls))

    for args, is_open in calls:
        mapped(partial(declare, is_open=is_open), Given, args)
    return pir.trace(build, **specs), inputs


def build_program(runs):
    def apply_all(*arguments):
        results = [
            as_list(call.op(**args)) for (call, _), args in zip(runs, arguments, strict=True)
        ]
        assert list(map(len, results)) == [len(call.expected) for call, _ in runs]
        return as_list(results)

    program, inputs = traced(apply_all, [(call.args, dynamic) for call, dynamic in runs])
    program.module.operation.verify()
    return program, inputs


def compare(have, want, what):
    if have.dtype == np.uint16:
        have = have.view(dtypes.bfloat16.numpy)
    if isinstance(want, Drawn):
        assert (have.dtype, have.shape) == (want.dtype, want.shape), what
        return
    tolerance = TOLERANCE.get(have.real.dtype.name, 0)
    if isinstance(want, Substitute):
        tolerance = tolerance and max(tolerance, TOLERANCE.get(want.array.real.dtype.name, 0))
        with np.errstate(all="ignore"):
            is_own = have.dtype == want.own.numpy
            want = want.array.astype(have.dtype) if is_own else want.array
    assert (have.dtype, have.shape) == (want.dtype, want.shape), what
    if tolerance:
        wide = np.complex128 if have.dtype.kind == "c" else np.float64
        have, want = have.astype(wide), want.astype(wide)
        finite = np.abs(want[np.isfinite(want)])
        typical = (finite / finite.size).sum()  # their own sum may overflow
        np.testing.assert_allclose(have, want, tolerance, tolerance * min(typical, 4), err_msg=what)
    else:
        np.testing.assert_array_equal(have, want, err_msg=what)
