"""Linear algebra."""

import re
import string

from pir.errors import Error, check
from pir.formats.onnx.converters import converts
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes

converts("MatMul")(lambda a, b: pd.matmul(a, b))
converts("Det")(lambda x: pd.det(x))

_ELLIPSIS = "..."
_TERM = r"[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?"


@converts("Gemm")
def gemm(
    a: Tensor, b: Tensor, c: Tensor | None, *, alpha: float, beta: float, transA: int, transB: int
) -> Tensor:
    check(b.rank == 2, f"needs a matrix, not {b}")
    out = pd.matmul(a, b, bool(transA) and a.rank > 1, bool(transB))
    out = out if alpha == 1 else out * alpha
    if c is not None and beta:
        out = out + (c if beta == 1 else c * beta)
    return out.astype(a.dtype)


@converts("Einsum")
def einsum(*operands: Tensor, equation: str) -> Tensor:
    terms, result = _spelt_out(equation.replace(" ", ""), [x.rank for x in operands])
    dtype = operands[0].dtype
    wide = [x if dtype.is_float else x.astype(dtypes.int64) for x in operands]
    return pd.einsum(wide, f"{','.join(terms)}->{result}").astype(dtype)


def _spelt_out(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """Paddle's op needs a letter for each axis, and the result written out."""
    match = re.fullmatch(f"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?", equation)
    if not match or len(terms := match[1].split(",")) != len(ranks):
        raise Error(f"cannot apply '{equation}' to {len(ranks)} operands")
    hidden = [
        max(rank - len(term) + len(_ELLIPSIS), 0) * (_ELLIPSIS in term)
        for term, rank in zip(terms, ranks, strict=True)
    ]
    batch = "".join(each for each in string.ascii_letters if each not in equation)[: max(hidden)]
    single = sorted(each for each in match[1] if each.isalpha() and match[1].count(each) == 1)
    result = _ELLIPSIS + "".join(single) if match[2] is None else match[2]
    pairs = zip(terms, hidden, strict=True)
    spelt = [term.replace(_ELLIPSIS, batch[len(batch) - count :]) for term, count in pairs]
    return spelt, result.replace(_ELLIPSIS, batch)
