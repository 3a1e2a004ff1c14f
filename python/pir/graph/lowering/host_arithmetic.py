"""Lowers `pd` ops on sizes and constants to scalar arithmetic, which the host does itself."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pir.errors import Error
from pir.graph.cinn.primitive import Kind, kind_of, works_on_scalars
from pir.graph.cinn.reductions import reduced_axes
from pir.graph.core.evaluator import Evaluator, infer
from pir.graph.core.ops import Op, evaluating_with
from pir.graph.core.tensor import Tensor
from pir.ir.scalar import Scalar, constant, create
from pir.symbolic import Expr, Size, static

_NO_LOWERING = "has no lowering; run pd-to-cinn first"


class HostArithmetic(Evaluator):
    def __init__(self, scalar: Callable[[Size], Scalar]) -> None:
        self._scalar = scalar
        self._elements: dict[Tensor, np.ndarray] = {}  # of `Scalar`s

    def lower(self, op: Op) -> None:
        with evaluating_with(self):
            computed = self.apply(op)
        for result, found in zip(op.results, computed, strict=True):
            self._elements[result] = elements = self.elements(found)
            values = [element.value for element in elements.flat]
            result.value = create("tensor.from_elements", result.type, values)

    def apply(self, op: Op) -> list[Any]:
        if op.definition.schema.dialect == "pd":
            return super().apply(op)
        infer(op)
        if not works_on_scalars(op):
            raise Error(_NO_LOWERING)
        if op.out.data is None or any(x in self._elements for x in op.tensors):
            op.out.data = None
            shape = tuple(map(static, op.out.shape))
            self._elements[op.out] = np.asarray(self._compute(op), object).reshape(shape)
        return op.results

    def elements(self, x: Tensor) -> np.ndarray:
        def materialize(number: Any) -> Scalar:
            if isinstance(number, Expr):
                return self._scalar(number).astype(x.dtype)
            return constant(number, x.dtype)

        if x in self._elements:
            return self._elements[x]
        if x.data is None:
            raise Error(_NO_LOWERING)
        return np.asarray(np.frompyfunc(materialize, 1, 1)(x.data), object)

    def _compute(self, op: Op) -> Any:
        rules, dtype = op.definition.rules, op.out.dtype
        if kind_of(op) is Kind.VIEW:
            return rules.compute(op, self.elements)
        operands = list(map(self.elements, op.tensors))
        if kind_of(op) is Kind.ELEMENTWISE:
            return [rules.element(*each).astype(dtype) for each in np.broadcast(*operands)]
        axes = reduced_axes(op)
        rows = np.moveaxis(operands[0], axes, range(-len(axes), 0)).reshape(static(op.out.size), -1)
        return [reduce(rules.monoid.combine, row) for row in rows]
