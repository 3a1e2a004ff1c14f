"""Compiles graphs in each way, and compares what they give with the reference."""

import logging
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np

import pir
from pir.contract.targets import AVX2, AVX512, NEON, SSE2
from pir.driver.compiler import build_artifact
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.core.ops import pd
from pir.graph.core.tensor import known
from pir.ir import dtypes
from pir.ir.context import session
from pir.ir.passes import run_pipeline
from pir.kernel.cpu import machine_code
from pir.runtime import Model

from ..interpreter import interpreted
from . import guarded
from .graph import RUNS, Unnamed, function_named, replace_values


def check(graphs, paths):
    """All the graphs go in one program, since compiling is what takes the time."""
    program = program_of(graphs)
    inputs = [v for graph in graphs for v in graph.values if v.op == "input"]
    results = [v for graph in graphs for v in graph.results]
    for path in paths:
        runners = PATHS[path](program)
        for run, (name, runner) in ((r, each) for r in range(RUNS) for each in runners.items()):
            outputs = runner([x.array(run) for x in inputs])
            for position, (have, value) in enumerate(zip(outputs, results, strict=True)):
                compare(have, value, run, f"{path}, {name}: result {position} of run {run}")


def compare(have, value, run, what):
    want = value.runs[run][0]
    assert (have.dtype, have.shape) == (value.dtype, want.shape), f"{what} has the wrong type"
    wrong = ~(np.abs(have.astype(float) - want) <= value.tolerance(run))
    assert not wrong.any(), (
        f"{what} is wrong in {wrong.sum()} of {wrong.size} places, first at"
        f" {np.argwhere(wrong)[0]}: {have[wrong][0]}, not {want[wrong][0]}"
    )


def program_of(graphs):
    values = [value for graph in graphs for value in graph.values]
    names = {value: f"v{position}" for position, value in enumerate(values)}

    def input_of(value):
        sizes = [_name(size, f"{names[value]}_{axis}") for axis, size in enumerate(value.args[0])]
        return pir.Input(sizes, value.dtype)

    def build(**inputs):
        tensors = {}
        for value, name in names.items():
            if value.op == "input":
                tensors[value] = inputs[name]
            elif value.op == "weight":
                tensors[value] = pir.parameter(name, value.array(0))
            elif value.op == "constant":
                tensors[value] = known(value.array(0), dtypes.as_dtype(value.dtype))
            elif value.op == "positions":
                tensors[value] = pd_iota(tensors[value.args[0]].shape, value.args[1])
            else:
                args = replace_values(value.args, tensors.get)
                tensors[value] = function_named(pd, value.op)(*args)
        return [tensors[value] for graph in graphs for value in graph.results]

    return pir.trace(build, **{names[v]: input_of(v) for v in values if v.op == "input"})


def _name(size, unique):
    if isinstance(size, int):
        return size
    return unique if isinstance(size, Unnamed) else "n" + "_".join(map(str, size))


def _plain(program):
    return _in_runtime(build_artifact(program, optimize=False), 1)


def _round_trip(program):
    program = program.clone()
    with session():
        run_pipeline(program.module, "cinn-pipeline", "cinn-to-pd")
    assert "cinn." not in str(program), "cinn-to-pd left an op behind"
    run = interpreted(program)
    return {"interpreted": lambda inputs: run(*inputs)}


def _fused(program):
    artifact = scheduled(program, "cpu")
    return _under_guard(artifact) | _in_runtime(artifact, 1) | _in_runtime(artifact, 2)


def _for_target(target):
    return lambda program: _under_guard(scheduled(program, f"cpu:{target.cpu}"))


def _split_avx512(program):
    """The tiles and vectors of AVX-512, which LLVM splits so that AVX2 can run them."""
    emit = machine_code.emit_object
    with (
        mock.patch.dict(os.environ, PIR_CACHE_MB="0"),
        mock.patch.object(machine_code, "emit_object", lambda module, _: emit(module, AVX2)),
    ):
        return _for_target(AVX512)(program)


def _emulated(program):
    model = Model(build_artifact(program, "cuda:emulate"))
    assert all("only computes sizes" in each.reason for each in model.on_cpu), model.on_cpu
    return {"emulated": lambda inputs: model(*inputs)}


PATHS = {
    "plain": _plain,
    "fused": _fused,
    "round-trip": _round_trip,
    "sse2": _for_target(SSE2),
    "avx2": _for_target(AVX2),
    "avx512": _for_target(AVX512),
    "split-avx512": _split_avx512,
    "neon": _for_target(NEON),
    "cuda": _emulated,
}
MAIN_PATHS = ("fused", "plain", "round-trip")


def _in_runtime(artifact, threads):
    model = Model(artifact, threads)
    return {f"{threads} threads": lambda inputs: model(*inputs)}


def _under_guard(artifact):
    return {
        "guards after": lambda inputs: guarded.run(artifact, inputs, 1, at_end=True),
        "guards after, in pieces": lambda inputs: guarded.run(artifact, inputs, 3, at_end=True),
        "guards before": lambda inputs: guarded.run(artifact, inputs, 2, at_end=False),
    }


def scheduled(program, target):
    """Compiles a program without opaque ops, so the scheduler must take every kernel."""
    with messages_of("pir.schedule") as fallbacks:
        artifact = build_artifact(program, target, reuse=False)
    assert not fallbacks, fallbacks[0]
    return artifact


@contextmanager
def messages_of(name):
    logger, handler, messages = logging.getLogger(name), logging.Handler(), []
    handler.emit = lambda record: messages.append(record.getMessage())
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield messages
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
