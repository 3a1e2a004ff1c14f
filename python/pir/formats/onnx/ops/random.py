"""Ops that draw random numbers. They have ONNX's distributions, but no runtime's sequences.

A `seed` is not used: ONNX Runtime's starts a series of draws, and Paddle's would repeat one draw.
"""

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import full, scalar, where
from pir.formats.onnx.tensors import dtype_of
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType


def _dtype(code: int | None, like: Tensor) -> DType:
    return like.dtype if code is None else dtype_of(code)


@converts("RandomNormal")
def random_normal(*, shape: list[int], dtype: int, mean: float, scale: float) -> Tensor:
    return pd.gaussian(shape, mean, scale, dtype=dtype_of(dtype))


@converts("RandomNormalLike")
def random_normal_like(x: Tensor, *, dtype: int | None, mean: float, scale: float) -> Tensor:
    return pd.gaussian(x.shape, mean, scale, dtype=_dtype(dtype, x))


@converts("RandomUniform")
def random_uniform(*, shape: list[int], dtype: int, low: float, high: float) -> Tensor:
    return pd.uniform(shape, dtype_of(dtype), low, high)


@converts("RandomUniformLike")
def random_uniform_like(x: Tensor, *, dtype: int | None, low: float, high: float) -> Tensor:
    return pd.uniform(x.shape, _dtype(dtype, x), low, high)


@converts("Bernoulli")
def bernoulli(x: Tensor, *, dtype: int | None) -> Tensor:
    return pd.bernoulli(x).astype(_dtype(dtype, x))


@converts("Multinomial")
def multinomial(logits: Tensor, *, dtype: int, sample_size: int) -> Tensor:
    check(logits.rank == 2, f"needs a matrix, not {logits}")
    weights = pd.exp(logits - logits.max(1, keepdims=True))
    return pd.multinomial(weights, sample_size, True).astype(dtype_of(dtype))


@converts("Dropout")
def dropout(
    x: Tensor, ratio: Tensor | None, training_mode: Tensor | None, *, node: Node
) -> list[Tensor]:
    if training_mode is None or (training_mode.constant is not None and not training_mode.constant):
        return [x, full(x.shape, 1, x.dtype if node.version < 10 else dtypes.bool_)]
    ratio = known(0.5, dtypes.float32) if ratio is None else scalar(ratio).astype(dtypes.float32)
    chance = where(scalar(training_mode), ratio, 0)
    is_kept = pd.uniform(x.shape, dtypes.float32) >= chance
    return [where(is_kept, x / (1 - chance), 0).astype(x.dtype), is_kept]
