"""Writes what the symbolic analysis knows into the IR."""

from typing import Any

from mlir import ir

from pir.graph.core.discardable import declare
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.tensor import Tensor
from pir.graph.pd.builder import PdBuilder
from pir.ir import functions
from pir.ir.passes import function_pass

_SHAPES = declare("pir.shapes", ir.ArrayAttr)  # only for people to read


@function_pass
def infer_shapes(function: ir.Operation, *, annotate: bool = False) -> None:
    """Makes every type as static as the symbolic analysis can; `annotate` shows its sizes."""
    analysis = Rewriter(PdBuilder(None), lambda op: None).run(function)
    for operation in functions.nested_operations(function) if annotate else ():
        results: list[Any] = list(map(analysis.facts.get, operation.results))
        if results and all(isinstance(x, Tensor) and x.op for x in results):
            shapes = [functions.shape_attribute(x.shape) for x in results]
            operation.attributes[_SHAPES] = ir.ArrayAttr.get(shapes)
