"""Primitives that read no tensor."""

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.axes import check_axes, checked_shape
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.cinn.views import View
from pir.graph.core import structured
from pir.graph.core.structured import signless
from pir.graph.core.tensor import Ints, Tensor, known
from pir.ir import attributes, dtypes
from pir.ir.dtypes import DType
from pir.ir.indices import index_of, loops
from pir.ir.scalar import create
from pir.symbolic import Sizes, product


class Iota(View):
    def infer(self, shape: Sizes, axis: int, dtype: DType) -> Tensor:
        check_axes([axis], len(shape))
        return Tensor(checked_shape(shape), dtype)

    def evaluate(self, shape: Ints, axis: int, dtype: DType) -> np.ndarray:
        return np.broadcast_to(np.indices(shape, sparse=True)[axis].astype(dtype.numpy), shape)

    def lower(self, out: Tensor, axis: int) -> ir.Value:
        return structured.generate(out, lambda: index_of(loops(out.rank)[axis]).astype(out.dtype))

    def to_pd(self, shape: Sizes, axis: int, dtype: DType) -> Tensor:
        return pd_iota(shape, axis).astype(dtype)


class Constant(View):
    def infer(self, value: np.ndarray) -> Tensor:
        return Tensor(value.shape, dtypes.as_dtype(value.dtype), value)

    def evaluate(self, value: np.ndarray) -> np.ndarray:
        return value

    def lower(self, out: Tensor, value: np.ndarray) -> ir.Value:
        elements = attributes.elements(value, out.dtype.signless_type)
        return create("arith.constant", signless(out), value=elements)

    def to_pd(self, value: np.ndarray) -> Tensor:
        return self.infer(value)


class FromSizes(View):
    def infer(self, values: Sizes, shape: Ints, dtype: DType) -> Tensor:
        check(dtype.is_signed, f"needs a signed integer dtype, not {dtype}")
        check(product(checked_shape(shape)) == len(values), "needs one size for each element")
        return known(np.array(values, object).reshape(shape), dtype)

    def lower(self, out: Tensor, values: Sizes) -> ir.Value:
        elements = [index_of(size).astype(out.dtype).value for size in values]
        return create("tensor.from_elements", signless(out), elements)

    def to_pd(self, values: Sizes, shape: Ints, dtype: DType) -> Tensor:
        return self.infer(values, shape, dtype)
