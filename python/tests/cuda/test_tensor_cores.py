"""The precisions that tensor cores bring, and code that `ptxas` takes."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import pir
from pir.graph.core.ops import cinn
from pir.graph.passes.cinn_simplify import ELEMENTWISE
from pir.ir import dtypes

from ..ptx.shipped import assembled, ptx_of

PRODUCT = """
func.func @main(%x: tensor<?x{k}x{t}>, %y: tensor<{k}x{n}x{t}>) -> tensor<?x{n}x{t}> {{
  %r = pd.matmul %x, %y : tensor<?x{k}x{t}>, tensor<{k}x{n}x{t}> -> tensor<?x{n}x{t}>
  return %r : tensor<?x{n}x{t}>
}}"""
CONVOLUTION = """
!x = tensor<?x6x7x16xbf16>
!w = tensor<24x16x3x3xbf16>
!r = tensor<?x6x7x24xbf16>
func.func @main(%x: !x) -> !r {
  %w = pd.parameter "w" : !w
  %r = pd.conv2d %x, %w {paddings = [1, 1], data_format = "NHWC"} : !x, !w -> !r
  return %r : !r
}"""
ATTENTION = """
!x = tensor<1x?x2x64x{t}>
func.func @main(%q: !x {{pir.shape = [1, "n", 2, 64]}},
                %k: !x {{pir.shape = [1, "n", 2, 64]}}) -> !x {{
  %r = pd.flash_attn %q, %k, %k {{causal = true, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}}
      : !x, !x, !x -> !x
  return %r : !x
}}"""
rng = np.random.default_rng(0)


def bfloat16(*shape):
    return rng.integers(-3, 4, shape).astype(ml_dtypes.bfloat16)


def test_tf32_rounds_operands_to_nearest_and_only_on_request(parse):
    program = parse(PRODUCT.format(k=24, n=24, t="f32"))
    x = np.float32(1 + rng.integers(0, 1 << 13, (9, 24)) / (1 << 13))
    y = np.eye(24, dtype="f4")[::-1]
    np.testing.assert_array_equal(pir.compile(program, "cuda:emulate")(x, y)[0], x @ y)
    rounded = np.floor(x.astype(float) * 1024 + 0.5) / 1024
    np.testing.assert_array_equal(pir.compile(program, "cuda:emulate+tf32")(x, y)[0], rounded @ y)


@pytest.mark.parametrize("type", ["f32", "bf16"])
def test_large_tiles_run_when_there_are_enough(type, parse, monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    monkeypatch.setattr("pir.kernel.cuda.products._FULL_GRID", 4)
    monkeypatch.setattr("pir.kernel.cuda.products._LEAST_FOR_LARGE", 1)
    model = pir.compile(parse(PRODUCT.format(k=168, n=136, t=type)), "cuda:emulate")
    assert len({kernel.shared_bytes for kernel in model._artifact.gpu.kernels}) == 2
    for rows in (5, 131):
        x, y = bfloat16(rows, 168), bfloat16(168, 136)
        exact = x.astype("f4") @ y.astype("f4")
        if type == "f32":
            np.testing.assert_array_equal(model(x.astype("f4"), y.astype("f4"))[0], exact)
        else:
            (found,) = model(x.view("u2"), y.view("u2"))
            np.testing.assert_array_equal(found, exact.astype(x.dtype).view("u2"))


def test_a_convolution_reads_its_halves_in_place(parse):
    x, w = bfloat16(2, 6, 7, 16), bfloat16(24, 16, 3, 3)
    model = pir.compile(parse(CONVOLUTION, w=w), "cuda:emulate")
    padded = np.pad(x.astype("f4"), [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    exact = np.einsum("nhwcij,ocij->nhwo", windows, w.astype("f4"))
    np.testing.assert_array_equal(model(x.view("u2"))[0], exact.astype(x.dtype).view("u2"))
    assert len(model._artifact.launches) == 1
    assert [weight.nbytes for weight in model._artifact.weights] == [w.nbytes]


@pytest.mark.parametrize("type, target", [("f16", "cuda:emulate"), ("f32", "cuda:emulate+tf32")])
def test_causal_attention(type, target, parse):
    q, k = rng.normal(size=(2, 1, 75, 2, 64)).astype(type.replace("f", "float"))
    scores = np.einsum("bqhd,bkhd->bhqk", q.astype(float), k) / 8
    weights = np.tril(np.exp(scores))
    expected = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), k)
    model = pir.compile(parse(ATTENTION.format(t=type)), target)
    assert model._artifact.gpu.kernels[0].name.startswith("attention")
    np.testing.assert_allclose(model(q, k)[0], expected, atol=4e-3)


def test_large_products_assemble(parse):
    halves, floats = (parse(PRODUCT.format(k=4096, n=4096, t=type)) for type in ("bf16", "f32"))
    assert "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32" in ptx_of(assembled(halves))
    assert "mma.sync" not in ptx_of(assembled(floats))


def test_every_elementwise_primitive_assembles():
    """The emulator takes other lowerings than PTX does, so it says nothing of these."""

    def everything(**inputs):
        results = [cinn.reduce_max(x, [0]) for x in inputs.values()]
        for x, op in itertools.product(inputs.values(), ELEMENTWISE):
            family = "float" if x.dtype.is_float else "integer"
            if op is cinn.cast:
                results += [op(x, dtype) for dtype in (dtypes.bfloat16, dtypes.uint8)]
            elif op is cinn.select:
                results.append(op(inputs["bool"], x, cinn.add(x, x)))
            elif op is cinn.checked:
                results.append(op(inputs["bool"], x, "a message"))
            elif op in (cinn.threefry, cinn.quantize):  # each takes one dtype
                wide = inputs["int64"], inputs["float64"].astype("float32")
                is_hash = op is cinn.threefry
                results.append(op(wide[0], wide[0]) if is_hash else op(wide[1], dtypes.int8))
            elif op.rules.accepts in ("any", family) and x.dtype is not dtypes.bool_:
                results.append(op(*[x, cinn.add(x, x)][: len(op.schema.operands)]))
        by_dtype = {each.dtype: [] for each in results}
        for each in results:
            by_dtype[each.dtype].append(cinn.reshape(each, [each.size]))
        return [cinn.concat(parts, 0) for parts in by_dtype.values()]

    names = "bfloat16", "float64", "uint8", "int64", "bool"
    program = pir.trace(everything, **{name: pir.Input([71], name) for name in names})
    ptx = ptx_of(assembled(program, ["sm_80"]))
    assert "sqrt.rn.f32" in ptx and "sqrt.approx.f32" not in ptx


def test_a_target_lists_its_architectures():
    artifact = assembled(pir.trace(lambda x: x + x, x=pir.Input([4])), ["sm_120", "sm_86"])
    assert artifact.gpu.images == ("sm_86", "sm_120", "ptx")


@pytest.mark.parametrize("target", ["cuda:sm_70", "cuda:", "cudas", "cuda:sm_80,emulate"])
def test_an_unknown_target_is_refused(target, parse):
    with pytest.raises(pir.Error, match=f"unknown target '{target}'.*cuda:sm_120"):
        pir.compile(parse(PRODUCT.format(k=8, n=8, t="f32")), target)
