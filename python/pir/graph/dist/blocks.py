"""The sizes of blocks: the parts of a distributed tensor that single ranks hold.

An axis is cut into blocks of one size, so that all ranks have the same shapes and run the same
code. The last blocks end in padding, whose elements may be anything.
"""

import math
from functools import lru_cache

from pir import symbolic
from pir.graph.core.tensor import Dimension, Element
from pir.graph.dist.placements import Sharding
from pir.symbolic import Atom, Size, Sizes


@lru_cache(maxsize=1 << 12)
def block_size(size: Size, ranks: int) -> Size:
    """ceil(size / ranks), except that a product is cut between values of its first unknown.

    So `batch * length` is cut where `batch` is, and merging the two axes moves no data.
    """
    for atom in sorted(symbolic.atoms_of(size), key=_position):
        others, rest = symbolic.split_linear(size, atom)
        if rest == 0 and symbolic.is_nonnegative(atom.expr):
            return symbolic.ceildiv(atom.expr, ranks) * others
    return symbolic.ceildiv(size, ranks)


def _position(atom: Atom) -> tuple[float, int]:
    """A sort key, by where the atom's symbols first appear in the function."""
    found = [(math.inf, 0)]
    for symbol in atom.symbols:
        match symbol.origin:
            case Dimension(tensor, place) | Element(tensor, place):
                found.append((tensor.serial, place))
    return min(found)


def local_shape(shape: Sizes, sharding: Sharding | None) -> Sizes:
    if sharding is None:
        return shape
    ranks = {dim: sharding.mesh.shape[axis] for dim, axis in sharding.splits.items()}
    return tuple(block_size(s, ranks[dim]) if dim in ranks else s for dim, s in enumerate(shape))
