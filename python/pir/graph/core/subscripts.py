"""`x[key]`, by NumPy's rules."""

from typing import Any

import numpy as np

from pir.errors import Error, check
from pir.graph.core.ops import as_list, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.symbolic import Expr

_END = int(dtypes.int64.highest)


def subscript(x: Tensor, key: Any) -> Tensor:
    items = [_as_item(item) for item in (key if isinstance(key, tuple) else (key,))]
    ellipses = sum(item is ... for item in items)
    spare = x.rank - sum(map(_axes_taken, items))
    check(spare >= 0, f"there are too many indices for {x}")
    check(ellipses <= 1, "an index can have only one ellipsis")
    has_arrays = any(isinstance(item, Tensor) and item.rank for item in items)
    picks: dict[int, Tensor] = {}  # NumPy's advanced indices, by axis
    places: list[int] = []  # where those stand in the key
    axis = 0
    for place, item in enumerate(items):
        if item is None:
            x, axis = pd.unsqueeze(x, [axis]), axis + 1
        elif item is ...:
            axis += spare
        elif isinstance(item, slice):
            x, axis = _sliced(x, axis, item), axis + 1
        elif has_arrays:
            for positions in _positions(x, axis, item):
                picks[axis], axis = positions, axis + 1
            places.append(place)
        else:
            x = pd.slice(x, [axis], [item], [item + 1], decrease_axis=[axis])
    return _picked(x, picks, in_place=places[-1] - places[0] < len(places)) if picks else x


def _as_item(item: Any) -> Any:
    if isinstance(item, np.integer):
        item = int(item)
    if isinstance(item, list) and any(isinstance(each, Tensor | Expr) for each in as_list(item)):
        raise Error("cannot index with a list of tensors or sizes; pir.ops.stack makes one tensor")
    if isinstance(item, list | np.ndarray):
        array = np.asarray(item) if np.size(item) else np.asarray(item, np.int64)
        item = known(array, dtypes.as_dtype(array.dtype))
    if isinstance(item, Tensor):
        is_mask = item.dtype is dtypes.bool_
        check(item.rank if is_mask else not item.dtype.is_float, f"cannot index with {item}")
        return item if is_mask else item.astype(dtypes.int64)
    if item is None or item is ... or type(item) in (int, slice, Expr):
        return item
    raise Error(f"cannot index with a {type(item).__name__}")


def _axes_taken(item: Any) -> int:
    if isinstance(item, Tensor) and item.dtype is dtypes.bool_:
        return item.rank
    return int(item is not None and item is not ...)


def _sliced(x: Tensor, axis: int, part: slice) -> Tensor:
    step = 1 if part.step is None else part.step
    check(isinstance(step, int | np.integer), "a slice's step must be a number")
    if part.start is None and part.stop is None and step == 1:
        return x
    first, last = (0, _END) if step > 0 else (_END, -_END)
    start, end = _bound(part.start, first), _bound(part.stop, last)
    if step == 1:
        return pd.slice(x, [axis], [start], [end])
    return pd.strided_slice(x, [axis], [start], [end], [int(step)])


def _bound(given: Any, default: int) -> Any:
    bound = default if given is None else _as_item(given)
    if isinstance(bound, int):
        return max(-_END, min(bound, _END))
    is_one_integer = isinstance(bound, Tensor) and bound.size == 1 and bound.dtype.is_signed
    check(is_one_integer or isinstance(bound, Expr), f"{given!r} is no bound of a slice")
    return bound


def _positions(x: Tensor, axis: int, item: Any) -> list[Tensor]:
    if not isinstance(item, Tensor):
        return [known(item, dtypes.int64)]
    if item.dtype is not dtypes.bool_:
        return [item]
    covered = x.shape[axis : axis + item.rank]
    require_same_shape(item.shape, covered, "the mask and the axes that it covers")
    return pd.unbind(pd.nonzero(item), 1)


def _picked(x: Tensor, picks: dict[int, Tensor], in_place: bool) -> Tensor:
    """Applies the advanced indices.

    As in NumPy, their broadcast axes come first, unless the indices are adjacent in the key.
    """
    others = [axis for axis in range(x.rank) if axis not in picks]
    positions = pd.broadcast_tensors([*picks.values()]) if len(picks) > 1 else [*picks.values()]
    out = pd.gather_nd(_permuted(x, [*picks, *others]), pd.stack(positions, -1))
    count, before = positions[0].rank, min(picks) if in_place else 0
    middle = count + before
    return _permuted(out, [*range(count, middle), *range(count), *range(middle, out.rank)])


def _permuted(x: Tensor, perm: list[int]) -> Tensor:
    return x if perm == sorted(perm) else pd.transpose(x, perm)
