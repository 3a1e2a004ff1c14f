"""Runs the PTX that files ship, which covers LLVM's back end and libdevice as no emulation does.

With --exhaustive, every op's cases run in every dtype, and assemble for every architecture.
"""

import dataclasses
import itertools

import numpy as np
import pytest

import pir
from pir import ops
from pir.kernel.cuda import gpu_module

from ..pd import calls
from ..pd.samples import FORWARD_OPS, arguments
from ..pd.test_cases import batches, in_other_dtypes
from ..random_graphs import checking
from ..random_graphs.graph import Graph
from ..random_graphs.test_gpu import CASES
from .instructions import UnknownPtx
from .shipped import assembled, emulated, ptx_of

OLDEST = ["sm_80"]
SAMPLE = 16  # one op in so many
rng = np.random.default_rng(0)


def pytest_generate_tests(metafunc):
    if "batch" in metafunc.fixturenames:
        chosen = {"sample": FORWARD_OPS[::SAMPLE]}
        if metafunc.config.getoption("exhaustive"):
            chosen = {"-".join(op.schema.name for op in batch): batch for batch in batches()}
        metafunc.parametrize("batch", chosen.values(), ids=list(chosen))


def test_op_cases(batch, request):
    whole, runs = request.config.getoption("exhaustive"), []
    for position, op in enumerate(batch):
        cases = op.rules.cases if whole else op.rules.cases[:1]
        own = [calls.Call(op, arguments(op, each)) for each in cases]
        retyped = in_other_dtypes(op) if whole else in_other_dtypes(op)[position % 8 :: 8]
        runs += [*zip(own, itertools.cycle([True, False])), *((call, False) for call in retyped)]
    calls.check_with(runs, lambda p: emulated(assembled(p) if whole else assembled(p, OLDEST)))


@pytest.mark.parametrize("build", [pytest.param(case.values[0], id=case.id) for case in CASES])
def test_schedule(build, monkeypatch):
    def shipped(program):
        model = emulated(assembled(program))
        return {"shipped": lambda inputs: model(*inputs)}

    monkeypatch.setitem(checking.PATHS, "ptx", shipped)
    graph = Graph()
    checking.check([graph.returns(*build(graph))], ["ptx"])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_libdevice_over_the_whole_range(dtype):
    """Large arguments take paths of their own, such as the reduction of a sine's."""
    info = np.finfo(dtype)
    exponents = np.r_[rng.uniform(info.minexp, info.maxexp, 200), rng.uniform(-4, 7, 200)]
    x = np.r_[rng.choice([-1, 1], 400) * 2**exponents, 0, np.inf, -np.inf, np.nan].astype(dtype)
    names = "sin", "exp", "log", "tanh", "sqrt"

    def functions(x):
        return *(getattr(ops, name)(x) for name in names), ops.elementwise_pow(x * 0 + 1.5, x)

    model = emulated(assembled(pir.trace(functions, x=pir.Input(x.shape, dtype)), OLDEST))
    with np.errstate(all="ignore"):
        wide = x.astype(np.longdouble)
        exact = *(getattr(np, name)(wide) for name in names), (wide * 0 + 1.5) ** wide
        for have, want in zip(model(x), exact, strict=True):
            np.testing.assert_allclose(have, want.astype(dtype), 4 * info.eps, info.tiny)


@pytest.mark.parametrize(
    "suffix, options, instruction",
    [
        ("+tf32", {"weights": "int8"}, "f32.tf32.tf32.f32"),
        ("", {"precision": "bfloat16", "weights": "int4"}, "f32.bf16.bf16.f32"),
    ],
)
def test_low_precision(suffix, options, instruction):
    w, x = (rng.normal(size=shape).astype("f4") for shape in ((64, 40), (9, 64)))
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input(x.shape))
    artifact = assembled(program, suffix=suffix, **options)
    plain = pir.compile(program, f"cuda:emulate{suffix}", optimize=False, **options)
    assert instruction in ptx_of(artifact)
    np.testing.assert_allclose(emulated(artifact)(x)[0], plain(x)[0], atol=1e-5)


@pytest.fixture(scope="module")
def with_its_sum_as():
    """Gives x + 2 by PTX in which another opcode stands for the addition."""
    artifact = assembled(pir.trace(lambda x: x + 2, x=pir.Input([1])), OLDEST)

    def run(opcode, x):
        ptx = np.frombuffer(ptx_of(artifact).replace("add.f32", opcode).encode(), np.uint8)
        edited = dataclasses.replace(artifact, weights=(*artifact.weights[:-1], ptx))
        return emulated(edited)(np.float32([x]))[0]

    return run


def test_the_ptx_is_what_runs(with_its_sum_as):
    assert with_its_sum_as("mul.f32", 5) == 10
    assert with_its_sum_as("add.rz.f32", -1e-20) < 2 == with_its_sum_as("add.f32", -1e-20)


@pytest.mark.parametrize("opcode", ["tex.f32", "add.sat.f32", "add.rz.s32", "fma.rn.f32", "ret"])
def test_what_is_not_known_fails(opcode, with_its_sum_as):
    with pytest.raises(UnknownPtx, match=f"no translation of {opcode}"):
        with_its_sum_as(opcode, 0)


def test_a_spill_fails(monkeypatch):
    """Room for 12 blocks leaves a thread too few registers for its tile."""
    attribute = gpu_module.int32_attribute
    monkeypatch.setattr(gpu_module, "int32_attribute", lambda n: attribute(12 if n == 1 else n))
    with pytest.raises(AssertionError, match=r"product0\w+ spills \d+ bytes on sm_120"):
        assembled(pir.trace(lambda x: x @ x, x=pir.Input([64, 64])), ["sm_120"])
