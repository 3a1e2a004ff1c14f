"""Determinants and linear systems."""

from pir.errors import check
from pir.graph.cinn.shorthands import identity_like
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.common import broadcast_shape, broadcast_to, choose, widened
from pir.graph.pd.rules import define, define_gradient
from pir.ir import dtypes

_NEEDS_PIVOTING = f32[3, 3].of(0, 2, 0, 1, 0, 0, 0, 1, 3)


@define(case(f64[2, 3, 5, 5]), case(_NEEDS_PIVOTING), case(f32[2, 2].of(1, 2, 2, 4)))
def det(x: Tensor) -> Tensor:
    return cinn.det(widened(x)).astype(x.dtype)


@define(case(f64[3, 6, 6]), case(_NEEDS_PIVOTING))
def inverse(x: Tensor) -> Tensor:
    check(x.rank >= 2, f"needs matrices, not {x}")
    return cinn.solve(x, identity_like(x))


@define_gradient
def inverse_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return -(out.mT @ out_grad @ out.mT)


@define(case(f64[2, 1, 4, 4], f64[3, 4, 2]), case(_NEEDS_PIVOTING, f32[3]))
def solve(x: Tensor, y: Tensor) -> Tensor:
    check(x.rank >= 2 and y.rank, f"cannot solve {x} for {y}")
    sides = pd.unsqueeze(y, [1]) if y.rank == 1 else y
    batch = broadcast_shape(x.shape[:-2], sides.shape[:-2])
    out = cinn.solve(*(broadcast_to(m, batch + m.shape[-2:]) for m in (x, sides)))
    return cinn.reshape(out, out.shape[:-1]) if y.rank == 1 else out


@define(case(f64[2, 3, 5, 5]), case(_NEEDS_PIVOTING))
def slogdet(x: Tensor) -> Tensor:
    determinant = cinn.det(x.astype(dtypes.float64))
    return pd.stack([pd.sign(determinant), cinn.log(cinn.abs(determinant))]).astype(x.dtype)


@define(case(f64[2, 4, 4], 5), case(f64[3, 3], -2), case(f32[2, 3, 3], 0))
def matrix_power(x: Tensor, n: int) -> Tensor:
    check(x.rank >= 2, f"needs matrices, not {x}")
    require_equal(x.shape[-2], x.shape[-1], "needs square matrices, not {0} by {1}")
    if n < 0:
        return matrix_power(pd.inverse(x), -n)
    if n < 2:
        return x if n else identity_like(x)
    half = matrix_power(x @ x, n // 2)
    return half @ x if n % 2 else half


_TRIANGLES = f64[2, 1, 4, 4].within(1, 2)


@define(
    case(_TRIANGLES, f64[3, 4, 2]),
    case(_TRIANGLES, f64[4, 5], False, False, True),
    case(_TRIANGLES, f64[4, 1], True, True),
)
def triangular_solve(
    x: Tensor, y: Tensor, upper: bool, transpose: bool, unitriangular: bool
) -> Tensor:
    """Reverses a lower triangle into an upper one, which Gaussian elimination leaves as it is."""
    check(min(x.rank, y.rank) >= 2, f"needs matrices, not {x} and {y}")
    if transpose:
        x, upper = x.mT, not upper
    if unitriangular:
        x = choose(identity_like(x) > 0, 1, x)
    if upper:
        return solve(pd.triu(x), y)
    return pd.flip(solve(pd.triu(pd.flip(x, [-2, -1])), pd.flip(y, [-2])), [-2])


_POSITIVE = (4, 1, -2, 1, 3, 0.5, -2, 0.5, 6)


@define(case(f64[2, 3, 3].of(*_POSITIVE, *_POSITIVE[::-1])), case(f32[3, 3].of(*_POSITIVE), True))
def cholesky(x: Tensor, upper: bool) -> Tensor:
    return cinn.cholesky(x.mT).mT if upper else cinn.cholesky(x)


@define(case(f64[3, 4, 2], _TRIANGLES), case(f64[4, 5], _TRIANGLES, True))
def cholesky_solve(x: Tensor, y: Tensor, upper: bool) -> Tensor:
    halfway = triangular_solve(y, x, upper, transpose=upper, unitriangular=False)
    return triangular_solve(y, halfway, upper, transpose=not upper, unitriangular=False)
