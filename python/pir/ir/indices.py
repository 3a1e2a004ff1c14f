"""Computing symbolic sizes and loop indices as values of type `index`."""

from dataclasses import dataclass
from typing import Any

from mlir import ir

from pir.ir import dtypes, scalar
from pir.ir.attributes import integer
from pir.ir.scalar import Scalar, create
from pir.symbolic import Atom, Call, Size, Sizes, Symbol


@dataclass(frozen=True)
class LoopIndex:
    """The origin of a symbol that is the index of a `linalg.generic`'s loop."""

    position: int


def loops(count: int, first: int = 0) -> Sizes:
    return tuple(Symbol(f"d{i}", origin=LoopIndex(i)).expr for i in range(first, first + count))


def index_of(size: Size) -> Scalar:
    """Computes a size whose symbols are loop indices or arguments of the kernel."""

    def of_atom(atom: Atom) -> Scalar:
        if isinstance(atom, Call):
            return scalar.compute_call(atom, index_of)
        assert isinstance(atom, Symbol)
        value: Any = atom.origin
        if isinstance(value, LoopIndex):
            value = create("linalg.index", ir.IndexType.get(), dim=integer(value.position))
        return Scalar(value, dtypes.index)

    return scalar.compute_size(size, of_atom, dtypes.index)
