"""Upstream's ops against NumPy. Only those that should take the plain path may give a warning."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import pir
from pir.driver.compiler import build_artifact

PROGRAMS = Path(__file__).with_name("programs")
random = np.random.default_rng(0)


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def windows(x, window, strides, dilations=(1, 1)):
    """[n, c, rows, columns, window...] of [n, c, height, width]."""
    spans = [(size - 1) * d + 1 for size, d in zip(window, dilations, strict=True)]
    view = sliding_window_view(x, spans, (2, 3))
    return view[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@pytest.fixture
def check(caplog):
    """Also checks which primitives the program comes to, and what the warnings say."""

    def check(name, inputs, expected, primitives=None, warnings=(), **options):
        program = pir.load(PROGRAMS / f"{name}.mlir")
        model = pir.compile(program, **options)
        for have, want in zip(model(*inputs), expected, strict=True):
            assert have.shape == np.shape(want)
            np.testing.assert_allclose(have, want, rtol=1e-5, atol=1e-5)
        assert [record.message.partition(" because of ")[2] for record in caplog.records] == [
            *warnings
        ]
        if primitives:
            program.run_passes("upstream-to-cinn")
            assert {op: str(program).count(f"cinn.{op} ") for op in primitives} == primitives
        return model

    return check


def test_contractions(check):
    x, w, v, b, q = normal(5, 6), normal(7, 6), normal(6), normal(2, 6, 3), normal(2, 5, 6)
    bytes_ = random.integers(-128, 128, (4, 4), np.int8)
    wide = bytes_.astype(np.int32)
    expected = x @ w.T, x @ v, q @ b, (q @ b).sum(0), (wide - 3) @ (wide + 2), v @ v
    model = check("contractions", [x, w, v, b, q, bytes_], expected, {"matmul": 5, "gather": 0})
    with pytest.raises(
        pir.Error, match=r"contractions.mlir:\d+:\d+: loop d2 has 5 steps by operand 0, and 6"
    ):
        model(x[:, :5], w, v, b, q, bytes_)


def test_convolutions_and_pooling(check):
    x, dense, depthwise, grouped = (
        normal(2, 4, 9, 8),
        normal(5, 4, 3, 2),
        normal(4, 3, 3),
        normal(2, 3, 2, 3, 3),
    )
    by_group = windows(x, (3, 3), (1, 1)).reshape(2, 2, 2, 7, 6, 3, 3)
    expected = (
        np.einsum("nchwij,fcij->nfhw", windows(x, (3, 2), (2, 1), (1, 2)), dense),
        np.einsum("nchwij,cij->nchw", windows(x, (3, 3), (1, 1)), depthwise),
        np.einsum("ngchwij,gfcij->ngfhw", by_group, grouped),
        windows(x, (2, 2), (2, 2)).max((4, 5)),
        windows(x, (2, 2), (2, 2)).min((4, 5)),
    )
    check("windows", [x, dense, depthwise, grouped], expected, {"conv": 3, "pool": 1})


def test_tensor_ops(check):
    x, rows = normal(5, 6), np.array([4, 0, 4])
    inserted, spaced = x.copy(), x.copy()
    inserted[1:3, 2:5], spaced[::2, 1] = x[:2, :3], rows
    padded = np.pad(x, ((1, 5), (0, 2)), constant_values=x[1, 2] * 2)
    tiles = np.pad(x, ((0, 0), (0, 2))).reshape(5, 2, 4).transpose(1, 0, 2)
    expected = (
        *(inserted, spaced, padded, x[1:, ::2], x.reshape(-1, 3), np.concatenate([x, x], 1)),
        *(x[rows], x[rows], np.add.outer(range(5), range(2)), tiles, x, softmax(x, 0)),
    )
    model = check("tensors", [x, rows], expected)
    with pytest.raises(pir.Error, match="an index is out of range"):
        model(x, rows + 1)


@pytest.mark.parametrize("optimize", [True, False])
def test_loops_mixed_with_pd(check, optimize):
    x, w = normal(6, 4), normal(4, 4)
    state = x
    for step in range(3):
        state = np.tanh(state @ w) + step
    expected = state, np.exp(x), np.cumsum(x[:, 0]), x[:, 0].sum()
    warnings = ["a loop over single elements"]
    check("loops", [x, w, np.array(3)], expected, warnings=warnings, optimize=optimize)


def test_tosa(check):
    x, filter, bias, y = normal(2, 6, 6, 3), normal(4, 3, 3, 3), normal(4), normal(1, 1, 1, 4)
    padded = np.pad(x.transpose(0, 3, 1, 2), ((0, 0), (0, 0), (1, 1), (1, 1)))
    convolved = np.einsum("nchwij,fijc->nfhw", windows(padded, (3, 3), (1, 1)), filter)
    active = np.clip(convolved + bias[:, None, None], 0, 6)
    pooled = windows(active, (2, 2), (2, 2)).mean((4, 5)).transpose(0, 2, 3, 1)
    rows = (1 / (1 + np.exp(-(pooled + y)))).reshape(2, 9, 4)
    expected = [(rows @ rows.transpose(0, 2, 1)).max(2, keepdims=True)]
    check("tosa", [x, filter, bias, y], expected, {"conv": 1, "pool": 1, "matmul": 1})


@pytest.mark.parametrize("options", [{}, {"shapes": {"arg0": [5, 6]}}, {"target": "cuda:emulate"}])
def test_what_has_no_primitives_takes_the_plain_path(check, options):
    x, counts = normal(5, 6), np.arange(1, 6, dtype=np.int32)
    warnings = (
        "a reduction that also depends on the running value of operand 2",
        "a shift by an amount that is no small constant",
        "arith.bitcast",
    )
    expected = x.argmax(1), np.exp(x.max(1)), 60 // counts << counts, x.view(np.int32)
    model = check("plain", [x, counts], expected, warnings=warnings, **options)
    with pytest.raises(pir.Error, match=r"plain.mlir:\d+:\d+: an integer is divided by zero"):
        model(x, counts - 1)


def test_an_output_keeps_what_the_loops_do_not_write(parse):
    program = parse("""func.func @main(%x: tensor<2xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
      %r = linalg.generic {
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (2 * i)>],
          iterator_types = ["parallel"]}
          ins(%x : tensor<2xf32>) outs(%y : tensor<5xf32>) {
      ^body(%new: f32, %old: f32):
        linalg.yield %new : f32
      } -> tensor<5xf32>
      return %r : tensor<5xf32>
    }""")
    (y,) = pir.compile(program)(np.float32([8, 9]), np.float32([1, 2, 3, 4, 5]))
    np.testing.assert_array_equal(y, [8, 2, 9, 4, 5])


def test_large_constants_are_weights_and_fuse(parse):
    x, w, b = normal(3, 16), normal(16, 80), normal(80)
    text = (PROGRAMS / "dense.mlir").read_text()
    text = text.replace("WEIGHT", w.tobytes().hex()).replace("BIAS", b.tobytes().hex())
    phases = {}
    artifact = build_artifact(
        parse(text), on_phase=lambda phase, module: phases.update({phase: str(module)}), reuse=False
    )
    assert phases["lowering"].count("pd.parameter") == 2 and "cinn.unpack" in phases["lowering"]
    assert len(artifact.launches) == 1
    (y,) = pir.runtime.Model(artifact)(x)
    np.testing.assert_allclose(y, np.maximum(x @ w + b, 0), atol=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%r = math.cbrt %x : !t", "'math.cbrt' op .* has no lowering for math.cbrt"),
        (
            "%i = arith.fptosi %x : !t to tensor<4xi4>\n%r = arith.sitofp %i : tensor<4xi4> to !t",
            "'arith.fptosi' op .* cannot pass a tensor<4xi4>",
        ),
        (
            "%m = bufferization.to_buffer %x : !t to memref<4xf32>\n"
            "%r = bufferization.to_tensor %m : memref<4xf32> to !t",
            "works on a memref<4xf32>, but a program holds only ranked tensors",
        ),
        ("%r = ml_program.global_load @state : !t", "reads a mutable global"),
        ("%r = arith.constant dense_resource<elided> : !t", "elements are not in the file"),
        (
            '%r = tosa.custom %x {operator_name = "a", domain_name = "b", '
            'implementation_attrs = ""} : (!t) -> !t',
            "'tosa.custom'",
        ),
    ],
)
def test_what_cannot_be_compiled_is_named(parse, line, message):
    program = parse(f"""!t = tensor<4xf32>
    ml_program.global private mutable @state(dense<0.0> : !t) : !t
    func.func @main(%x: !t) -> !t {{
      {line}
      return %r : !t
    }}""")
    with pytest.raises(pir.Error, match=f"model.mlir:4:.*{message}"):
        pir.compile(program)
