"""The primitives between floats and the narrow numbers that stand for them."""

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.elementwise import Elementwise
from pir.graph.cinn.views import View
from pir.graph.core import structured
from pir.graph.core.ops import Op, pd
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.indices import index_of, loops
from pir.ir.scalar import Scalar
from pir.symbolic import replaced, static

NIBBLES = 8  # in an int32
# Adding this to a small float32 rounds it to an integer, which its low bits then hold.
_ROUNDING = 1.5 * 2**23


class Quantize(Elementwise):
    cost = 3

    def result_dtype(self, op: Op) -> DType:
        check(op.x.dtype is dtypes.float32, "needs float32")
        is_narrow = op.dtype in (dtypes.uint8, dtypes.int8, dtypes.int16)
        check(is_narrow, "gives integers of 8 or 16 bits")
        return op.dtype

    def evaluate(self, x: np.ndarray, dtype: DType) -> np.ndarray:
        return np.asarray(x + np.float32(_ROUNDING)).view(np.int32).astype(dtype.numpy)

    def element(self, x: Scalar) -> Scalar:
        """A subtraction, since kernels may fuse an addition with the product before it."""
        return (x - -_ROUNDING).convert("bitcast", dtypes.int32)

    def to_pd(self, op: Op) -> Tensor:
        return pd.rint(op.x).astype(dtypes.int32).astype(op.dtype)


class Dequantize(View):
    """It is a view, so that it is copied into its readers and the floats are never stored."""

    keeps_symbols = False

    def infer(self, x: Tensor, scales: Tensor | None) -> Tensor:
        check(x.rank >= 2 and x.is_static, "needs a static operand of rank 2 or more")
        depth = x.shape[-2] * (NIBBLES if x.dtype is dtypes.int32 else 1)
        if scales is not None:
            is_alike = scales.rank == x.rank and scales.dtype.is_float and scales.is_static
            groups = static(scales.shape[-2]) if is_alike else 0
            fits = groups and scales.shape == replaced(x.shape, x.rank - 2, groups)
            check(fits and depth and depth % groups == 0, "needs a scale for each group and column")
        return Tensor(replaced(x.shape, x.rank - 2, depth), dtypes.float32)

    def lower(self, out: Tensor, x: Tensor, scales: Tensor | None) -> ir.Value:
        *window, row, column = loops(out.rank)

        def body() -> Scalar:
            if x.dtype is dtypes.int32:
                word = structured.extract(x, [*window, row // NIBBLES, column])
                above = index_of(4 * (NIBBLES - 1 - row % NIBBLES)).astype(dtypes.int32)
                level = (word << above) >> 4 * (NIBBLES - 1)
            else:
                level = structured.extract(x, [*window, row, column])
            if scales is None:
                return level.astype(out.dtype)
            group = row // (out.shape[-2] // scales.shape[-2])
            scale = structured.extract(scales, [*window, group, column])
            return level.astype(out.dtype) * scale.astype(out.dtype)

        return structured.generate(out, body)

    def to_pd(self, out: Tensor, x: Tensor, scales: Tensor | None) -> Tensor:
        if x.dtype is dtypes.int32:
            x = pd.stack([(x // 16**i + 8) % 16 - 8 for i in range(NIBBLES)], -2)
        if scales is None:
            return x.astype(out.dtype).reshape(out.shape)
        grouped = x.astype(out.dtype).reshape(*scales.shape[:-1], -1, out.shape[-1])
        return (grouped * pd.unsqueeze(scales.astype(out.dtype), [-2])).reshape(out.shape)
