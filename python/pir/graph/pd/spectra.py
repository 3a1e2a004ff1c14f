"""Singular values and eigenvalues.

Their vectors are left out: the signs of those are arbitrary, and Paddle's are its LAPACK's.
"""

import numpy as np

from pir.errors import check
from pir.graph.cinn.shorthands import identity_like
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.common import check_choice
from pir.graph.pd.common_indexing import ranked
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import maximum

_OF_RANK_TWO = f32[3, 3].of(*range(9))


@define(case(f64[2, 7, 4]), case(f64[3, 9]), case(_OF_RANK_TWO))
def svdvals(x: Tensor) -> Tensor:
    values = cinn.singular_values(x)
    return ranked(values, values.shape[-1], descending=True)[0]


@define(case(f64[2, 6, 6]), case(f32[5, 5], "U"))
def eigvalsh(x: Tensor, uplo: str) -> Tensor:
    """Shifts the matrix until its eigenvalues are positive, when they equal its singular values."""
    check_choice("uplo", uplo, ("L", "U"))
    matrix = _symmetric((x if uplo == "L" else x.mT).astype(dtypes.float64))
    shift = pd.max(pd.sum(cinn.abs(matrix), [-1]), [-1], True)
    shifted = matrix + identity_like(matrix) * pd.unsqueeze(shift, [-1])
    return (pd.flip(svdvals(shifted), [-1]) - shift).astype(x.dtype)


@define(case(_OF_RANK_TWO), case(f64[4, 5, 3], 1.5, False), case(f64[4, 3, 3], 1.0, False, True))
def matrix_rank(x: Tensor, tol: float, use_default_tol: bool, hermitian: bool) -> Tensor:
    least = as_tensor(0 if use_default_tol else tol, x.dtype)
    return matrix_rank_tol(x, least, use_default_tol, hermitian)


@define(case(f64[4, 5, 3], f64[4].within(0, 3), False))
def matrix_rank_tol(
    x: Tensor, atol_tensor: Tensor, use_default_tol: bool, hermitian: bool
) -> Tensor:
    values = svdvals(_symmetric(x) if hermitian else x)
    is_large = values > pd.unsqueeze(atol_tensor, [-1])
    if use_default_tol:
        precision = as_tensor(maximum(*x.shape[-2:]), x.dtype) * float(np.finfo(x.dtype.numpy).eps)
        is_large &= values > pd.max(values, [-1], True) * precision
    return is_large.sum(-1)


def _symmetric(x: Tensor) -> Tensor:
    """The lower triangle and its mirror image."""
    check(x.rank >= 2, f"needs matrices, not {x}")
    require_equal(x.shape[-2], x.shape[-1], "needs square matrices, not {0} by {1}")
    return pd.tril(x) + pd.tril(x, -1).mT
