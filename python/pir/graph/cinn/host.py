"""Primitives that the host runs between kernels."""

from pir import symbolic
from pir.errors import check
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.core.ops import pd
from pir.graph.core.requirements import Requirement
from pir.graph.core.schema import BACKENDS
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.symbolic import Size, Sizes


class Host(Primitive, abstract=True):
    kind = Kind.HOST


class GenerateShape(Host):
    def infer(self, of: Sizes, expr: str) -> Size:
        return symbolic.parse(expr, of)

    # `PdBuilder` computes the size where an op uses it.
    to_pd = infer


class ReadSize(Host):
    def infer(self, x: Tensor, position: int) -> Size:
        elements = x.elements_as_sizes()
        check(0 <= position < len(elements), f"reads element {position} of {len(elements)}")
        return elements[position]

    to_pd = infer


class Require(Host):
    def infer(self, sizes: Sizes, relation: str) -> None:
        check(len(sizes) == 2, "needs two sizes")
        Requirement(relation, *sizes).verdict()  # which refuses an unknown relation

    def to_pd(self, sizes: Sizes, relation: str) -> None:
        left, right = (known([size], dtypes.int64) for size in sizes)
        holds = left >= right if relation == "at_least" else pd.equal(left, right)
        if relation == "broadcasts_to":
            holds = pd.logical_or(holds, pd.equal(left, known(1, dtypes.int64)))
        pd["assert"](holds, [left, right])


class Copy(Host):
    def infer(self, x: Tensor, to: str) -> Tensor:
        check(to in BACKENDS, f"copies to the unknown backend '{to}'")
        return Tensor(x.shape, x.dtype)

    def vjp(self, grad: Tensor) -> Tensor:
        return grad

    def to_pd(self, x: Tensor, to: str) -> Tensor:
        return pd.memcpy(x, BACKENDS.index(to))
