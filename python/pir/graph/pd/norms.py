"""Vector norms, and scaling by them."""

import math

from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.common import choose
from pir.graph.pd.rules import define_widened

_ORDERS = (2.0, 1.0, 0.0, 2.5, -1.0, math.inf, -math.inf)


def _norm(x: Tensor, order: float, axes: Ints = (), keepdim: bool = False) -> Tensor:
    size = x if order == 2 else cinn.abs(x)
    if math.isinf(order):
        return (pd.max if order > 0 else pd.min)(size, axes, keepdim)
    if order == 0:
        return pd.sum((x != 0).astype(x.dtype), axes, keepdim=keepdim)
    total = pd.sum(pd.pow(size, order), axes, keepdim=keepdim)
    if order <= 1:
        return pd.pow(total, 1 / order)
    # A root is infinitely steep at 0. As in Paddle, the gradient there is 0.
    return choose(total == 0, 0, pd.pow(choose(total == 0, 1, total), 1 / order))


@define_widened(
    *(case(f32[3, 19], order) for order in _ORDERS),
    case(f64[3, 4, 5], 2.0, 1, keepdim=True),
    case(f32[3].of(math.nan, 1, 0), 0.0),
    case(f32[3, 4], 3.0, asvector=True),
    case(f32[3, 4], keepdim=True, asvector=True),
)
def p_norm(x: Tensor, porder: float, axis: int, keepdim: bool, asvector: bool) -> Tensor:
    return _norm(x, porder, () if asvector else (axis,), keepdim)


@define_widened(case(f32[3, 4, 9], [1, 2], True, False), case(f32[3, 9], [0], False, True))
def frobenius_norm(x: Tensor, axis: Ints, keep_dim: bool, reduce_all: bool) -> Tensor:
    return _norm(x, 2, () if reduce_all else axis, keep_dim)


@define_widened(case(f32[3, 19]))
def l1_norm(x: Tensor) -> Tensor:
    return _norm(x, 1)


@define_widened(case(f32[3, 19]))
def squared_l2_norm(x: Tensor) -> Tensor:
    return cinn.reshape(pd.sum(x * x), [1])


@define_widened(*(case(f32[3, 9], f32[9], order) for order in _ORDERS))
def dist(x: Tensor, y: Tensor, p: float) -> Tensor:
    return _norm(x - y, p)


@define_widened(case(f32[3, 4, 9], 1, 0.1))
def norm(x: Tensor, axis: int, epsilon: float) -> Tensor:
    return x / cinn.sqrt(pd.sum(x * x, [axis], keepdim=True) + epsilon)


def _limited(x: Tensor, length: Tensor, limit: float) -> Tensor:
    return x * choose(length > limit, limit / choose(length > limit, length, 1), 1)


@define_widened(case(f32[3, 9], 2.0), case(f32[3, 9], 99.0))
def clip_by_norm(x: Tensor, max_norm: float) -> Tensor:
    return _limited(x, _norm(x, 2), max_norm)


@define_widened(case(f32[3, 5, 4], 2.0, 1, 3.5))
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    others = [a for a in range(x.rank) if a != x.axis(axis)]
    return _limited(x, _norm(x, p, tuple(others), True) if others else cinn.abs(x), max_norm)
