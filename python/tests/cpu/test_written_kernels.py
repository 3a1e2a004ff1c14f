"""Kernels that were written by hand in linalg give what the ops mean, on whichever path."""

import logging
import subprocess
import sys

import numpy as np
import pytest
from mlir import ir

import pir
from pir.driver.compiler import build_artifact
from pir.ir import functions
from pir.runtime import Model

MATRIX, VECTOR = "tensor<9x9xf32>", "tensor<9xf32>"
X, Y = np.random.default_rng(0).normal(size=(2, 9, 9)).astype("float32")


def generic(maps, ins, outs, body, reduced=0):
    """`ins` and `outs` map names to types. The block's arguments are %a, %b and so on."""
    loops = "ijk"[: len(set("".join(maps)))]
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(m)})>" for m in maps)
    kinds = ", ".join(['"parallel"'] * (len(loops) - reduced) + ['"reduction"'] * reduced)
    inputs, inits = (
        f"{', '.join(name for name, _ in each)} : {', '.join(type for _, type in each)}"
        for each in (ins, outs)
    )
    arguments = ", ".join(f"%{name}: f32" for name in "abcd"[: len(maps)])
    return f"""linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
        ins({inputs}) outs({inits}) {{ ^bb0({arguments}): {body} }}
        -> ({", ".join(type for _, type in outs)})"""


def run(body, results, caplog):
    """Puts the body into the one kernel of a program that has the same signature."""
    types = ", ".join(results.values())

    def placeholder(x, y):
        total = x * y
        return [
            total.sum(1) if type == VECTOR else total + i for i, type in enumerate(results.values())
        ]

    def substitute(phase, module):
        if phase == "scheduling":
            source = f"""
              func.func private @kernel(%x: {MATRIX}, %y: {MATRIX}) -> ({types})
                  attributes {{pir.kernel}} {{
                {body}
                return {", ".join(results)} : {types}
              }}
              func.func @main(%x: {MATRIX}, %y: {MATRIX}) -> ({types}) {{
                {", ".join(results)} = call @kernel(%x, %y) : ({MATRIX}, {MATRIX}) -> ({types})
                return {", ".join(results)} : {types}
              }}"""
            for function in functions.defined_in(module.operation):
                function.erase()
            for function in ir.Module.parse(source).body.operations:
                function.clone(ir.InsertionPoint(module.body))

    program = pir.trace(placeholder, x=pir.Input([9, 9]), y=pir.Input([9, 9]))
    with caplog.at_level(logging.WARNING, "pir.schedule"):
        return Model(build_artifact(program, on_phase=substitute, reuse=False))(X, Y)


x, y = ("%x", MATRIX), ("%y", MATRIX)
ZEROS = f"%z = arith.constant dense<0.0> : {MATRIX}\n"
ONES = f"%v = arith.constant dense<1.0> : {VECTOR}\n"
PRODUCT = "%p = arith.mulf %a, %b : f32\n"


def step(name, element):
    return f"%s = arith.{name} %c, {element} : f32\n linalg.yield %s : f32"


TUNED = {
    "a product that starts from a tensor": (
        f"%r = linalg.matmul ins(%x, %y : {MATRIX}, {MATRIX}) outs(%x : {MATRIX}) -> {MATRIX}",
        X @ Y + X,
    ),
    "a product whose factors are exchanged and transposed": (
        ZEROS
        + "%r = "
        + generic(["jk", "ki", "ij"], [y, x], [("%z", MATRIX)], PRODUCT + step("addf", "%p"), 1),
        X.T @ Y.T,
    ),
    "the maximum of products": (
        ZEROS
        + "%r = "
        + generic(
            ["ik", "kj", "ij"], [x, y], [("%z", MATRIX)], PRODUCT + step("maximumf", "%p"), 1
        ),
        np.maximum((X[:, :, None] * Y).max(1), 0),
    ),
    "a sum that starts from one": (
        ONES
        + "%r = "
        + generic(["ij", "ij", "i"], [x, y], [("%v", VECTOR)], PRODUCT + step("addf", "%p"), 1),
        (X * Y).sum(1) + 1,
    ),
    "a map that reads its output": (
        "%r = " + generic(["ij", "ji", "ij"], [x, x], [y], PRODUCT + step("subf", "%p")),
        Y - X * X.T,
    ),
}


@pytest.mark.parametrize("name", TUNED)
def test_legal_linalg_is_scheduled(name, caplog):
    body, expected = TUNED[name]
    (out,) = run(body, {"%r": MATRIX if expected.ndim == 2 else VECTOR}, caplog)
    np.testing.assert_allclose(out, expected, atol=1e-5)
    assert not caplog.messages


def test_each_result_of_a_generic_has_its_own_values(caplog):
    body = PRODUCT + "%s = arith.subf %a, %b : f32\n linalg.yield %p, %s : f32, f32"
    op = generic(["ij", "ij", "ij", "ji"], [x, y], [x, y], body)
    first, second = run(f"%r, %q = {op}", {"%r": MATRIX, "%q": MATRIX}, caplog)
    np.testing.assert_array_equal(first, X * Y)
    np.testing.assert_array_equal(second, (X - Y).T)
    assert not caplog.messages


def test_a_reduction_in_a_fixed_order_takes_the_plain_path(caplog):
    body = "%h = arith.mulf %c, %b : f32\n %s = arith.addf %h, %a : f32\n linalg.yield %s : f32"
    op = generic(["ij", "ij", "i"], [x, y], [("%v", VECTOR)], body, 1)
    (out,) = run(f"{ONES} %r = {op}", {"%r": VECTOR}, caplog)
    expected = np.ones(9)
    for term, factor in zip(X.T, Y.T, strict=True):
        expected = expected * factor + term
    np.testing.assert_allclose(out, expected, atol=1e-5)
    assert "plain path because of a reduction of an unknown form" in caplog.text


def test_a_missing_boundary_gives_a_warning_and_the_right_answer(caplog):
    product = f"linalg.matmul ins({{}}, %y : {MATRIX}, {MATRIX}) outs(%z : {MATRIX}) -> {MATRIX}"
    body = f"{ZEROS} %t = {product.format('%x')}\n %r = {product.format('%t')}"
    (out,) = run(body, {"%r": MATRIX}, caplog)
    np.testing.assert_allclose(out, X @ Y @ Y, atol=1e-4)
    assert "an epilogue that needs more than its own element" in caplog.text


def written(folder, type, body, resources=""):
    """The file of a program with one kernel, which computes %r from %x and %y."""
    signature = f"(%x: {type}, %y: {type}) -> {type}"
    (folder / "kernel.mlir").write_text(f"""
      func.func private @kernel{signature} attributes {{pir.kernel}} {{
        {body}
        return %r : {type}
      }}
      func.func @main{signature} {{
        %r = call @kernel(%x, %y) : ({type}, {type}) -> {type}
        return %r : {type}
      }}
      {resources}""")
    return folder / "kernel.mlir"


def test_unused_lanes_divide_by_no_zero(tmp_path, caplog):
    type = "tensor<13xi32>"
    body = f"""%r = linalg.map ins(%x, %y : {type}, {type}) outs(%x : {type})
        (%a: i32, %b: i32, %unused: i32) {{
          %larger = arith.maxsi %a, %b : i32
          %quotient = arith.divsi %a, %larger : i32
          %rest = arith.remui %a, %b : i32
          %sum = arith.addi %quotient, %rest : i32
          linalg.yield %sum : i32
        }}"""
    x, y = np.arange(1, 14, dtype="int32"), np.full(13, 5, "int32")
    (found,) = pir.compile(pir.load(written(tmp_path, type, body)))(x, y)
    np.testing.assert_array_equal(found, x // np.maximum(x, y) + x % y)
    assert not caplog.records


@pytest.mark.parametrize("optimize", [False, True])
def test_kernels_that_differ_only_in_a_resource(optimize, tmp_path):
    """Each is parsed in a process of its own, where its resource keeps the name `blob`."""
    body = f"""%c = arith.constant dense_resource<blob> : {VECTOR}
        %r = linalg.add ins(%x, %c : {VECTOR}, {VECTOR}) outs(%y : {VECTOR}) -> {VECTOR}"""
    script = f"""import sys, numpy, pir
zeros = numpy.zeros(9, "float32")
print(pir.compile(pir.load(sys.argv[1]), optimize={optimize})(zeros, zeros)[0].sum())"""
    for value in (1, 2):
        blob = "0x04000000" + np.full(9, value, "<f4").tobytes().hex()
        resources = f'{{-# dialect_resources: {{ builtin: {{ blob: "{blob}" }} }} #-}}'
        path = written(tmp_path, VECTOR, body, resources)
        total = subprocess.check_output([sys.executable, "-c", script, path])
        assert float(total) == 9 * value
