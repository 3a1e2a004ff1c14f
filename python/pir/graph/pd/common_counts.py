"""Sizes that the run computes from data, for the decompositions that share them."""

from pir.errors import check
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn
from pir.graph.core.requirements import require_at_least, require_equal
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.common import broadcast_to, choose, filled, flat
from pir.ir import dtypes
from pir.symbolic import Size, maximum


def as_size(count: Tensor) -> Size:
    """One integer that the run computes, as a size. A negative one reads as 0."""
    return maximum(count.elements_as_sizes()[0], 0)


def largest_size(counts: Tensor) -> Size:
    """The largest of some integers that the run computes, or 0."""
    return as_size(cinn.reduce_max(flat(counts)))


def group_ends(counts: Tensor, total: Size | None = None) -> tuple[Tensor, Size]:
    """Where each of some consecutive groups ends, given their lengths, and their total."""
    check(counts.rank == 1 and counts.dtype.is_signed, f"needs a vector of counts, not {counts}")
    counts = counts.astype(dtypes.int64)
    (least,) = cinn.minimum(cinn.reduce_min(counts), as_tensor(0, counts.dtype)).elements_as_sizes()
    require_at_least(least, 0, "a count of {0} is negative")
    found = as_size(cinn.reduce_sum(counts))
    if total is not None:
        require_equal(found, total, "the counts add up to {0}, not {1}")
    return cinn.scan(counts, 0, "sum"), found if total is None else total


def group_numbers(counts: Tensor, total: Size | None = None) -> Tensor:
    """Repeats each position of a vector as often as the vector says."""
    ends, total = group_ends(counts, total)
    return cinn.search(ends, cinn.iota([total], 0), right=True)


def tally(positions: Tensor, weights: Tensor, length: Size) -> Tensor:
    """The sum of the weights at each position."""
    weights = broadcast_to(weights, positions.shape)
    return cinn.scatter(filled([length], 0, weights.dtype), weights, [positions], [0], "sum")


def true_positions(mask: Tensor) -> Tensor:
    """The row-major positions at which a mask holds."""
    mask = flat(mask)
    ones = mask.astype(dtypes.int64)
    count = as_size(cinn.reduce_sum(ones))
    slots = choose(mask, cinn.scan(ones, 0, "sum"), 0)  # the others all land in a spare slot
    packed = cinn.scatter(
        filled([count + 1], 0, ones.dtype), cinn.iota(mask.shape, 0), [slots], [0]
    )
    return narrow(packed, 0, 1, count)


def true_indices(mask: Tensor) -> list[Tensor]:
    """For each axis, the positions along it at which a mask holds."""
    rest = true_positions(mask)
    digits: list[Tensor] = []
    for size in reversed(mask.shape[1:]):
        base = maximum(size, 1)
        rest, digits = rest // base, [rest % base, *digits]
    return [rest, *digits]
