"""Recognises matrix products, convolutions and pooling by how their operands are indexed.

A function gives None if the indices have another form, and the caller then uses a plain reduction.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor
from pir.graph.passes.hoisting import is_weight
from pir.graph.raising.iteration import Access, IterationSpace, Loops, loops_in, unique
from pir.symbolic import Size


def sum_of_products(space: IterationSpace, x: Access, y: Access, reduced: Loops) -> Access | None:
    convolved = _convolution(space, x, y, reduced) or _convolution(space, y, x, reduced)
    return convolved or _matmul(space, x, y, reduced)


def pooling(space: IterationSpace, x: Access, kind: str, reduced: Loops) -> Access | None:
    if not (image := _image(space, x, reduced)):
        return None
    window = space.shape(image.offsets)
    is_dense = all(d == 1 or size == 1 for d, size in zip(image.dilations, window, strict=True))
    if set(reduced) != set(image.offsets) or not is_dense or symbolic.symbols_of(*window):
        return None
    others = [loop for loop in image.access.loops if loop not in image.positions]
    batch, channels = (others[:1], others[1:]) if len(others) > 1 else ([], others)
    pooled = cinn.pool(image.channels_last(batch, channels), kind, window, image.strides)
    return _unflattened(space, pooled, [*batch, *image.positions, *channels])


@dataclass(frozen=True)
class _Window:
    """An axis that is read at `stride * position + dilation * offset`, where both are loops."""

    position: int
    offset: int
    stride: int
    dilation: int


class _Image:
    """An operand with windows, in a space where each window's position runs over its whole axis."""

    def __init__(self, space: IterationSpace, access: Access, windows: Sequence[_Window]) -> None:
        self.space, self.access = space, access
        self.positions, self.offsets = [w.position for w in windows], [w.offset for w in windows]
        self.strides, self.dilations = [w.stride for w in windows], [w.dilation for w in windows]

    def channels_last(self, batch: Loops, channels: Loops) -> Tensor:
        groups = [batch, *([loop] for loop in self.positions), channels]
        return _flattened(self.space, self.access, groups)


def _image(space: IterationSpace, x: Access, reduced: Loops, fixed: Loops = ()) -> _Image | None:
    """The `fixed` loops are those of a filter, which cannot be the position of a window."""
    windows, forms, extents = [], [], list(space.extents)
    for size, position in zip(x.tensor.shape, x.index, strict=True):
        if (form := space.linear_form(position)) is None:
            return None
        if (window := _window(form[0], reduced)) and window.position not in fixed:
            windows.append(window)
            extents[window.position] = _covered(space, window, size - form[1])
            form = {window.position: 1}, form[1]
        forms.append(form)
    used = [loop for strides, _ in forms for loop in strides] + [w.offset for w in windows]
    if not windows or len(set(used)) < len(used):
        return None
    whole = IterationSpace(extents)
    index = (
        start + sum(whole.indices[loop] * stride for loop, stride in strides.items())
        for strides, start in forms
    )
    return _Image(whole, Access(x.tensor, tuple(index)), windows)


def _window(strides: Mapping[int, int], reduced: Loops) -> _Window | None:
    loops = sorted(strides, key=reduced.__contains__)
    if [loop in reduced for loop in loops] != [False, True] or min(strides.values()) < 1:
        return None
    return _Window(loops[0], loops[1], strides[loops[0]], strides[loops[1]])


def _covered(space: IterationSpace, window: _Window, available: Size) -> Size:
    """How much of the axis the windows need. The rest stays if no more windows fit into it."""
    span = (space.extents[window.offset] - 1) * window.dilation + 1
    count = space.extents[window.position]
    is_whole = (available - span) // window.stride + 1 == count
    return available if is_whole else (count - 1) * window.stride + span


def _convolution(space: IterationSpace, x: Access, filter: Access, reduced: Loops) -> Access | None:
    filter = _without_unit_windows(space, filter)
    if not (image := _image(space, x, reduced, filter.loops)):
        return None
    parallel = [loop for loop in image.access.loops if loop not in (*reduced, *image.positions)]
    batch, groups = _split(parallel, lambda loop: loop not in filter.loops)
    features = [loop for loop in filter.loops if loop not in (*reduced, *groups)]
    depth = [loop for loop in _ordered(reduced, x, filter) if loop not in image.offsets]
    count = symbolic.product(space.shape(groups))
    if count != 1 and symbolic.symbols_of(*space.shape([*groups, *depth, *features])):
        return None
    axes = [*([loop] for loop in image.offsets), depth, [*groups, *features]]
    operands = image.channels_last(batch, [*groups, *depth]), _flattened(space, filter, axes)
    result = cinn.conv(*operands, image.strides, image.dilations, count)
    return _unflattened(space, result, [*batch, *image.positions, *groups, *features])


def _matmul(space: IterationSpace, x: Access, y: Access, reduced: Loops) -> Access | None:
    def real(loops: Loops) -> list[int]:
        return [loop for loop in loops if space.extents[loop] != 1]

    def free(own: Access, other: Access) -> list[int]:
        return [loop for loop in own.loops if loop not in (*reduced, *other.loops)]

    x, y = _without_unit_windows(space, x), _without_unit_windows(space, y)
    shared = [loop for loop in x.loops if loop in y.loops]
    depth, batch = _split(real(shared), reduced.__contains__)
    rows, columns = free(x, y), free(y, x)
    if not depth or not real([*rows, *columns]):
        return None
    # Only the right operand is packed, so a weight goes there, unless the other is a plain matrix
    # that would have to be transposed. Otherwise the inner loop of the nest gives the columns.
    if is_weight(x.tensor) != is_weight(y.tensor) and not batch:
        weight_is_left = is_weight(x.tensor)
        keeps_order = len(real(columns if weight_is_left else rows)) == 1
    else:
        weight_is_left, keeps_order = False, True
    last_row, last_column = (max(real(loops), default=-1) for loops in (rows, columns))
    if last_row > last_column >= 0 if keeps_order else weight_is_left:
        x, y, rows, columns = y, x, columns, rows
    depth, each = _ordered(reduced, x, y), [[loop] for loop in batch]
    left = [*each, rows] if batch or not rows else [[loop] for loop in rows]
    product = cinn.matmul(
        _flattened(space, x, [*left, depth]), _flattened(space, y, [*each, depth, columns])
    )
    return _unflattened(space, product, [*batch, *rows, *columns])


def _without_unit_windows(space: IterationSpace, x: Access) -> Access:
    index = (space.without_unit_loops(p) if len(loops_in(p)) > 1 else p for p in x.index)
    return Access(x.tensor, tuple(index))


def _split(loops: Loops, goes_first: Callable[[int], bool]) -> tuple[list[int], list[int]]:
    return list(filter(goes_first, loops)), [loop for loop in loops if not goes_first(loop)]


def _ordered(loops: Loops, x: Access, y: Access) -> list[int]:
    """As the operands have them in memory."""
    return [loop for loop in unique([*x.loops, *y.loops, *loops]) if loop in loops]


def _flattened(space: IterationSpace, x: Access, groups: Sequence[Loops]) -> Tensor:
    """With one axis for each group of loops."""
    elements = space.expand(x, [loop for group in groups for loop in group])
    return cinn.reshape(elements, [symbolic.product(space.shape(group)) for group in groups])


def _unflattened(space: IterationSpace, x: Tensor, loops: Loops) -> Access:
    return space.over(cinn.reshape(x, space.shape(loops)), loops)
