"""Every op of `arith` and `math` that is raised, on tensors, at the values where rules differ."""

import itertools
import operator

import numpy as np
import pytest

import pir

FLOATS = [0.0, -0.0, 0.49999997, 0.5, -1.5, 2.5, 1.0, -3.0, 7.25, np.inf, -np.inf, np.nan]


def pairs(numbers, dtype):
    return np.array(list(itertools.product(numbers, repeat=2)), dtype).T.copy()


def run(parse, caplog, element, x, y, cases):
    """A case is an op's text up to its type, and the element type of its result."""
    source, lines = f"tensor<?x{element}>", []
    types = [f"tensor<?x{result}>" for _, result in cases]
    for i, ((text, _), type) in enumerate(zip(cases, types, strict=True)):
        lines.append(
            f"%r{i} = {text.removesuffix(' to')} : {source}" + f" to {type}" * text.endswith(" to")
        )
    notes = '{pir.shape = ["n"]}'
    program = parse(f"""
    func.func @main(%x: {source} {notes}, %y: {source} {notes}) -> ({", ".join(types)}) {{
      {chr(10).join(lines)}
      return {", ".join(f"%r{i}" for i in range(len(types)))} : {", ".join(types)}
    }}""")
    results = pir.compile(program)(x, y)
    assert not caplog.records
    return zip([text for text, _ in cases], results, strict=True)


@np.errstate(all="ignore")
def test_floats(parse, caplog):
    x, y = pairs(FLOATS, np.float32)
    wide, is_ordered = x.astype(np.float64), ~np.isnan(x) & ~np.isnan(y)
    expected = {
        "arith.negf %x": -x,
        "arith.remf %x, %y": np.fmod(x, y),
        "arith.maxnumf %x, %y": np.fmax(x, y),
        "arith.minimumf %x, %y": np.minimum(x, y),
        "math.round %x": np.copysign(np.floor(np.abs(wide) + 0.5), x),
        "math.roundeven %x": np.rint(x),
        "math.rsqrt %x": 1 / np.sqrt(x),
        "math.exp2 %x": np.exp2(x),
        "math.fma %x, %y, %x": x * y + x,
        "math.isinf %x": np.isinf(x),
        "math.isfinite %x": np.isfinite(x),
        "arith.cmpf ord, %x, %y": is_ordered,
        "arith.cmpf uno, %x, %y": ~is_ordered,
        "arith.cmpf true, %x, %y": np.ones_like(is_ordered),
        "arith.cmpf false, %x, %y": np.zeros_like(is_ordered),
    }
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)(x, y)
        expected[f"arith.cmpf o{name}, %x, %y"] = holds & is_ordered
        expected[f"arith.cmpf u{name}, %x, %y"] = holds | ~is_ordered
    for name in ("acos", "asinh", "atan", "cosh", "log2", "log10", "tan"):
        expected[f"math.{name} %x"] = getattr(np, name)(wide)
    cases = [(text, "i1" if want.dtype == bool else "f32") for text, want in expected.items()]
    for text, found in run(parse, caplog, "f32", x, y, cases):
        np.testing.assert_allclose(found, expected[text], rtol=1e-6, err_msg=text)


@pytest.mark.parametrize("bits", [1, 8, 32])
def test_integers_are_read_as_each_op_says(parse, caplog, bits):
    half, element = 2 ** (bits - 1), f"i{bits}"
    numbers = [-1, 0] if bits == 1 else [-half + 1, -7, -2, -1, 1, 2, 5, half - 1]
    x, y = pairs(numbers, object)
    u, v = x % (2 * half), y % (2 * half)
    expected = {"addi": x + y, "subi": x - y, "muli": x * y, "xori": x ^ y}
    expected |= {"maxsi": np.maximum(x, y), "minui": np.minimum(u, v)}
    if bits > 1:
        truncated = np.abs(x) // np.abs(y) * np.sign(x * y)
        expected |= {"divsi": truncated, "remsi": x - truncated * y, "floordivsi": x // y}
        expected |= {
            "ceildivsi": -(-x // y),
            "divui": u // v,
            "remui": u % v,
            "ceildivui": -(-u // v),
        }
    wanted = {f"arith.{name} %x, %y": (element, want) for name, want in expected.items()}
    wanted |= {
        "arith.cmpi slt, %x, %y": ("i1", x < y),
        "arith.cmpi uge, %x, %y": ("i1", u >= v),
        "arith.extsi %x to": ("i64", x),
        "arith.extui %x to": ("i64", u),
        "arith.sitofp %x to": ("f64", x),
        "arith.uitofp %x to": ("f64", u),
    } | ({"arith.trunci %x to": ("i1", x % 2)} if bits > 1 else {})
    dtype = bool if bits == 1 else f"int{bits}"
    cases = [(text, result) for text, (result, _) in wanted.items()]
    for text, found in run(parse, caplog, element, x.astype(dtype), y.astype(dtype), cases):
        want = wanted[text][1].astype(np.int64)
        want = want % 2 == 1 if found.dtype == bool else want.astype(found.dtype)
        np.testing.assert_array_equal(found, want, text)
