"""What exporters spell as many ops becomes one, and a near miss keeps its meaning."""

import re

import numpy as np
import pytest

from .models import check, floats, weight

NUMBERS = {"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "six": [6.0]}
NUMBERS |= {"root": 2**0.5, "cubic": 0.044715, "slope": (2 / np.pi) ** 0.5, "epsilon": 0.01}
RELU6 = "a = Add(x, three); c = Clip(a, zero, six); "
ERF = "a = Div(x, root); e = Erf(a); g = Add(e, one); "
TANH = "c = Mul(cubic, p); s = Add(x, c); a = Mul(s, slope); t = Tanh(a); g = Add(one, t); "
ROOT = "p = Pow(d, two); v = ReduceMean<axes=[-1]>(p); e = Add(v, epsilon); r = Sqrt(e); "
CENTRED = "m = ReduceMean<axes=[2]>(x); d = Sub(x, m); "
SCORES = "k = Transpose<perm=[0, 2, 1]>(x); s = MatMul(x, k); d = Div(s, three); "


def ops_of(text):
    values = {"x": floats(2, 3, 4) * 3, "w": weight(4), **NUMBERS}
    program = check(text.replace("; ", "\n"), 13, is_open=False, **values)
    return [op for op in re.findall(r"= pd\.(\w+)", str(program)) if op != "parameter"]


@pytest.mark.parametrize(
    ("op", "text"),
    [
        ("hardswish", RELU6 + "m = Mul(x, c); y = Div(m, six)"),
        ("hardswish", RELU6 + "g = Div(c, six); y = Mul(g, x)"),
        ("hardswish", "g = HardSigmoid<alpha=0.16666667>(x); y = Mul(x, g)"),
        ("silu", "g = Sigmoid(x); y = Mul(x, g)"),
        ("gelu", ERF + "m = Mul(x, g); y = Mul(m, half)"),
        ("gelu", ERF + "m = Mul(x, half); y = Mul(m, g)"),
        ("gelu", "p = Pow(x, three); " + TANH + "m = Mul(half, g); y = Mul(x, m)"),
        ("gelu", "q = Mul(x, x); p = Mul(x, q); " + TANH + "m = Mul(half, x); y = Mul(m, g)"),
        ("layer_norm", CENTRED + ROOT + "n = Div(d, r); s = Mul(n, w); y = Add(s, w)"),
        ("rms_norm", "d = Identity(x); " + ROOT + "i = Div(one, r); n = Mul(x, i); y = Mul(w, n)"),
    ],
)
def test_becomes_one_op(op, text):
    assert ops_of(text) == [op]


def test_attention_has_a_softmax_and_no_division():
    ops = ops_of(SCORES + "a = Softmax(d); y = MatMul(a, x)")
    assert "softmax" in ops and "divide" not in ops


@pytest.mark.parametrize(
    "text",
    [
        RELU6 + "m = Mul(x, c); y = Div(m, three)",
        RELU6 + "m = Mul(a, c); y = Div(m, six)",
        "g = HardSigmoid(x); y = Mul(x, g)",
        "a = Div(x, two); e = Erf(a); g = Add(e, one); m = Mul(x, g); y = Mul(m, half)",
        "p = Pow(x, two); " + TANH + "m = Mul(half, g); y = Mul(x, m)",
        "m = ReduceMean<axes=[1]>(x); d = Sub(x, m); " + ROOT + "y = Div(d, r)",
        CENTRED + ROOT + "y = Div(x, r)",
    ],
)
def test_a_near_miss_stays(text):
    assert not {"hardswish", "gelu", "layer_norm"}.intersection(ops_of(text))
