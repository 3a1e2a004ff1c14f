"""The primitives between floats and the narrow numbers that stand for them."""

import numpy as np
from mlir import ir

from pir.contract.limits import NIBBLES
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
            is_number = scales.dtype.is_float or _gives_bytes(x, scales)
            is_alike = scales.rank == x.rank and is_number and scales.is_static
            groups = static(scales.shape[-2]) if is_alike else 0
            fits = groups and scales.shape == replaced(x.shape, x.rank - 2, groups)
            check(fits and depth and depth % groups == 0, "needs a scale for each group and column")
        dtype = dtypes.int8 if _gives_bytes(x, scales) else dtypes.float32
        return Tensor(replaced(x.shape, x.rank - 2, depth), dtype)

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
            wide = out.dtype if out.dtype.is_float else x.dtype
            return (level.astype(wide) * scale.astype(wide)).astype(out.dtype)

        return structured.generate(out, body)

    def to_pd(self, out: Tensor, x: Tensor, scales: Tensor | None) -> Tensor:
        if x.dtype is dtypes.int32:
            x = pd.stack([(x // 16**i + 8) % 16 - 8 for i in range(NIBBLES)], -2)
        if scales is None:
            return x.astype(out.dtype).reshape(out.shape)
        wide = out.dtype if out.dtype.is_float else x.dtype
        grouped = x.astype(wide).reshape(*scales.shape[:-1], -1, out.shape[-1])
        scaled = grouped * pd.unsqueeze(scales.astype(wide), [-2])
        return scaled.reshape(out.shape).astype(out.dtype)


def _gives_bytes(x: Tensor, scales: Tensor | None) -> bool:
    return scales is not None and (x.dtype, scales.dtype) == (dtypes.int32, dtypes.int8)
