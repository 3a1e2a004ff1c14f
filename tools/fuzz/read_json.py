"""Fuzzes the reader of Paddle's programs, starting from a small program for each op."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import atheris
from mlir import ir

with atheris.instrument_imports(include=["pir.formats.paddle", "pir.graph.pd", "pir.graph.cinn"]):
    import pir.frontend.program

from harness import DIGITS, fuzz
from json_edits import edited

from pir.formats import paddle as paddle_format
from pir.graph.core.ops import OpDef, as_list, pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.builder import PdBuilder
from pir.graph.pd.cases import Sample
from pir.ir import functions
from pir.ir.context import session
from pir.ir.types import tensor_type

CONTROL_FLOW = """
!x = tensor<?x3xf32>
func.func @main(%flag: tensor<i1>, %x: !x) -> !x {
  %y = scf.while (%a = %x) : (!x) -> !x {
    %finite = pd.isfinite %a : !x -> tensor<?x3xi1>
    %more = pd.all %finite : tensor<?x3xi1> -> tensor<i1>
    %go = tensor.extract %more[] : tensor<i1>
    scf.condition(%go) %a : !x
  } do {
  ^bb0(%a: !x):
    %taken = tensor.extract %flag[] : tensor<i1>
    %b = scf.if %taken -> !x {
      %grown = pd.exp %a : !x -> !x
      scf.yield %grown : !x
    } else {
      scf.yield %x : !x
    }
    scf.yield %b : !x
  }
  return %y : !x
}
"""


def read(path: Path) -> None:
    program = pir.load(path, weights=DIGITS.with_suffix(".pdiparams"))
    with program.module.context:
        program.module.operation.verify()


def seeds() -> Iterator[bytes]:
    yield DIGITS.read_bytes()
    digits, with_cases = pir.load(DIGITS), (op for op in pd if op.rules.cases)
    loss = pir.trace(lambda x: digits(x)[0].max(), x=pir.Input([None, 1, 8, 8]))
    gradient = pir.grad(loss)  # which has the `*_grad` ops
    with session():
        modules = [
            gradient.module,
            ir.Module.parse(CONTROL_FLOW),
            *filter(None, map(first_case, with_cases)),
        ]
        programs = list(map(paddle_format.serialize, modules))
    yield from programs


def first_case(op: OpDef) -> ir.Module | None:
    def enter(argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return list(map(enter, argument))
        if not isinstance(argument, Sample):
            return argument
        type = tensor_type(argument.shape, argument.dtype.type)
        return Tensor.opaque(entry.add_argument(type, ir.Location.unknown()))

    module, case = ir.Module.create(), op.rules.cases[0]
    with ir.InsertionPoint(module.body):
        main = functions.create_function("main", [])
    builder = PdBuilder(entry := functions.body(main))
    with builder.building(), ir.InsertionPoint(entry):
        named = {name: enter(argument) for name, argument in case.named.items()}
        results = as_list(op(*enter(case.positional), **named))
        ir.Operation.create("func.return", [], list(map(builder.value, results)))
    functions.update_type(main)
    return module if results else None


if __name__ == "__main__":
    fuzz(read, "inference.json", seeds, lambda data, size, seed: edited(data, size, Random(seed)))
