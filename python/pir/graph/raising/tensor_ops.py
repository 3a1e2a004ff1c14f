"""The ops of the `tensor` dialect, and those of linalg that have no body, as primitives."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from mlir import ir

from pir import symbolic
from pir.graph.cinn.axes import checked_shape, inverse
from pir.graph.cinn.shorthands import dilated, where
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.graph.raising.bodies import Body
from pir.graph.raising.iteration import Access, IterationSpace
from pir.graph.raising.values import Unraisable, Values, dtype_of, filled, is_tensor, with_shape
from pir.ir import dtypes, functions
from pir.symbolic import Size, Sizes, product, replaced

Rule = Callable[[Any, Values], Tensor]  # it takes the op's view, which names the operands
R = TypeVar("R", bound=Rule)

RULES: dict[str, Rule] = {}


def _raises(*names: str) -> Callable[[R], R]:
    def register(rule: R) -> R:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def stated_shape(op: Any, values: Values) -> Sizes:
    """Of an op whose last operands are the dynamic sizes of its result."""
    type = op.result.type
    count = sum(size < 0 for size in type.shape)
    return checked_shape(values.sizes(type.shape, list(op.operands)[len(op.operands) - count :]))


def padded_shape(op: Any, values: Values) -> Sizes:
    low, high = _paddings(op, values)
    return tuple(map(sum, zip(low, values.tensor(op.source).shape, high, strict=True)))


@_raises("tensor.empty")
def _empty(op: Any, values: Values) -> Tensor:
    """Its elements are undefined, so zeros serve."""
    return filled(known(0, dtype_of(op.result.type)), stated_shape(op, values))


@_raises("bufferization.alloc_tensor")
def _alloc_tensor(op: Any, values: Values) -> Tensor:
    if op.copy is not None:
        return values.tensor(op.copy)
    shape = values.sizes(op.result.type.shape, op.dynamic_sizes)
    return filled(known(0, dtype_of(op.result.type)), shape)


@_raises("tensor.splat")
def _splat(op: Any, values: Values) -> Tensor:
    return filled(values.tensor(op.input), stated_shape(op, values))


@_raises("tensor.cast", "bufferization.materialize_in_destination")
def _same_elements(op: Any, values: Values) -> Tensor:
    x = values.tensor(op.operands[0])
    stated = [s if d < 0 else d for d, s in zip(op.result.type.shape, x.shape, strict=True)]
    return with_shape(x, stated, "a tensor and its new type")


@_raises("builtin.unrealized_conversion_cast", "tensor.bitcast")
def _retype(op: Any, values: Values) -> Tensor:
    """TOSA's conversions drop the sign of bytes so, and our lowering splits complex numbers."""
    if len(op.operands) == 1 and is_tensor(op.operands[0]):
        x, dtype = values.tensor(op.operands[0]), dtype_of(op.result.type)
        if x.rank == op.result.type.rank and {x.dtype, dtype} <= {dtypes.int8, dtypes.uint8}:
            return x.astype(dtype)
        if x.dtype.is_complex and (x.dtype.real, x.rank + 1) == (dtype, op.result.type.rank):
            return cinn.as_real(x)
        if dtype.is_complex and (dtype.real, op.result.type.rank + 1) == (x.dtype, x.rank):
            return cinn.as_complex(x)
    raise Unraisable("a reinterpretation of bits")


@_raises("tensor.from_elements")
def _from_elements(op: Any, values: Values) -> Tensor:
    shape, dtype = op.result.type.shape, dtype_of(op.result.type)
    sizes = list(map(values.followed, op.elements))
    if dtype.is_signed and None not in sizes:
        return known(np.array(sizes, object).reshape(shape), dtype)
    elements = list(map(values.materialize, op.elements))
    return Tensor.opaque(ir.Operation.create(op.name, [op.result.type], elements).result)


@_raises("tensor.collapse_shape")
def _collapse_shape(op: Any, values: Values) -> Tensor:
    x = values.tensor(op.src)
    return cinn.reshape(x, [product(x.shape[a.value] for a in group) for group in op.reassociation])


@_raises("tensor.expand_shape")
def _expand_shape(op: Any, values: Values) -> Tensor:
    x, given = values.tensor(op.src), values.sizes(op.static_output_shape, op.output_shape)
    shape = list(given)
    for size, group in zip(x.shape, op.reassociation, strict=False):
        # One open size follows from the others, which says more than the host's arithmetic does.
        axes = [axis.value for axis in group]
        open_axes = [axis for axis in axes if not isinstance(given[axis], int)]
        others = product(given[axis] for axis in axes if axis not in open_axes)
        if len(open_axes) == 1 and others != 0:
            shape[open_axes[0]] = size // others
    require_same_shape(given, tuple(shape), "the output shape and the operand's")
    return cinn.reshape(x, shape)


@_raises("tensor.reshape")
def _reshape(op: Any, values: Values) -> Tensor:
    return cinn.reshape(values.tensor(op.source), values.tensor(op.shape).elements_as_sizes())


@_raises("tensor.concat")
def _concat(op: Any, values: Values) -> Tensor:
    return cinn.concat(list(map(values.tensor, op.inputs)), op.dim.value)


@_raises("tensor.extract_slice")
def _extract_slice(op: Any, values: Values) -> Tensor:
    starts, shape, steps = _slice_bounds(op, values)
    space = IterationSpace(checked_shape(shape))
    index = [a + i * step for a, i, step in zip(starts, space.indices, steps, strict=True)]
    part = space.expand(Access(values.tensor(op.source), tuple(index)), range(len(shape)))
    return cinn.reshape(part, _rank_reduced(shape, op.static_sizes, op.result.type.shape))


@_raises("tensor.insert_slice")
def _insert_slice(op: Any, values: Values) -> Tensor:
    starts, shape, steps = _slice_bounds(op, values)
    reduced = _rank_reduced(shape, op.static_sizes, op.source.type.shape)
    part = with_shape(values.tensor(op.source), reduced, "the source and the slice")
    whole = values.tensor(op.dest)
    for size, start, count, step in zip(whole.shape, starts, shape, steps, strict=True):
        present = symbolic.minimum(count, 1)  # an empty slice may lie anywhere
        for end in dict.fromkeys([start, start + (count - 1) * step]):
            require_at_least(end * present, 0, "the position {0} is out of range")
            require_at_least(
                size, (end + 1) * present, "a size of {0} is too small for {1} elements"
            )
    if not all(isinstance(step, int) and step > 0 for step in steps):
        raise Unraisable("a stride that is no positive constant")
    return _inserted(cinn.reshape(part, shape), whole, starts, list(map(symbolic.static, steps)))


@_raises("tensor.insert")
def _insert(op: Any, values: Values) -> Tensor:
    whole, index = values.tensor(op.dest), tuple(map(values.size, op.indices))
    element = cinn.reshape(values.tensor(op.scalar), [1] * whole.rank)
    for size, position in zip(whole.shape, index, strict=True):
        require_at_least(position, 0, "the position {0} is out of range")
        require_at_least(size, position + 1, "a size of {0} is too small for {1} elements")
    return _inserted(element, whole, index, [1] * whole.rank)


@_raises("tensor.generate")
def _generate(op: Any, values: Values) -> Tensor:
    return _generated(op, stated_shape(op, values), values)


@_raises("tensor.pad")
def _pad(op: Any, values: Values) -> Tensor:
    x, (low, _) = values.tensor(op.source), _paddings(op, values)
    border = _generated(op, padded_shape(op, values), values)
    if (spread := border.made_by(cinn.broadcast)) and not spread.x.rank:
        return cinn.pad(x, spread.x, *_paddings(op, values))
    return _inserted(x, border, low, [1] * x.rank)


@_raises("tensor.gather")
def _gather(op: Any, values: Values) -> Tensor:
    x, coordinates = values.tensor(op.source), values.tensor(op.indices).astype(dtypes.int64)
    axes, outer = list(op.gather_dims), coordinates.rank - 1
    rest = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    space = IterationSpace([*coordinates.shape[:-1], *rest])
    index: list[Size | Access] = list(space.indices[outer:])
    for number, axis in enumerate(axes):
        index[axis] = Access(coordinates, (*space.indices[:outer], number))
    loops = range(len(space.extents))
    if op.result.type.rank < len(loops):
        return space.expand(space.read(x, index), [i for i in loops if i - outer not in axes])
    return space.expand(space.read(x, index), loops)


@_raises("linalg.softmax")
def _softmax(op: Any, values: Values) -> Tensor:
    return pd.softmax(values.tensor(op.operands[0]), op.attributes["dimension"].value)


@_raises("linalg.pack")
def _pack(op: Any, values: Values) -> Tensor:
    x = values.tensor(op.source)
    split, whole, order = _tiling(op, values.tensor(op.dest), values)
    fill = known(0, x.dtype) if op.padding_value is None else values.tensor(op.padding_value)
    x = cinn.pad(x, fill, [0] * x.rank, [a - b for a, b in zip(whole, x.shape, strict=True)])
    return cinn.transpose(cinn.reshape(x, split), order)


@_raises("linalg.unpack")
def _unpack(op: Any, values: Values) -> Tensor:
    x, shape = values.tensor(op.source), values.tensor(op.dest).shape
    _, whole, order = _tiling(op, x, values)
    x = cinn.reshape(cinn.transpose(x, inverse(order)), whole)
    return cinn.slice(x, [0] * x.rank, shape, [1] * x.rank)


def _tiling(op: Any, packed: Tensor, values: Values) -> tuple[Sizes, Sizes, list[int]]:
    """The shape with each tile beside its axis, that with both merged, and the packed order."""
    tiled = list(op.inner_dims_pos)
    rank = packed.rank - len(tiled)
    tiles = values.sizes(op.static_inner_tiles, op.inner_tiles)
    require_same_shape(packed.shape[rank:], tiles, "the packed tensor and its tiles")
    firsts = [axis + sum(each < axis for each in tiled) for axis in range(rank)]
    outer = list(op.attributes.get("outer_dims_perm", ())) or range(rank)
    order = [firsts[axis] for axis in outer] + [firsts[axis] + 1 for axis in tiled]
    split = symbolic.permuted(packed.shape, inverse(order))
    whole = (product(split[at : at + 1 + (axis in tiled)]) for axis, at in enumerate(firsts))
    return split, tuple(whole), order


def _paddings(op: Any, values: Values) -> tuple[Sizes, Sizes]:
    return values.sizes(op.static_low, op.low), values.sizes(op.static_high, op.high)


def _slice_bounds(op: Any, values: Values) -> tuple[Sizes, Sizes, Sizes]:
    return (
        values.sizes(op.static_offsets, op.offsets),
        values.sizes(op.static_sizes, op.sizes),
        values.sizes(op.static_strides, op.strides),
    )


def _rank_reduced(shape: Sizes, static: Sequence[int], kept: Sequence[int]) -> Sizes:
    """Without the axes of size 1 that a slice's type leaves out."""
    found: list[Size] = []
    for size, stated in zip(shape, static, strict=True):
        if len(found) < len(kept) and stated == kept[len(found)]:
            found.append(size)
    return tuple(found)


def _generated(op: Any, shape: Sizes, values: Values) -> Tensor:
    """What the op's region gives for each index."""
    space, block = IterationSpace(shape), functions.body(op)
    body = Body(block, space, space.indices, values)
    body.known.update(zip(block.arguments, space.indices, strict=True))
    body.check_assertions()
    return space.expand(body.access(body.yielded[0]), range(len(shape)))


def _inserted(part: Tensor, whole: Tensor, starts: Sizes, steps: Sequence[int]) -> Tensor:
    """The part is padded to the shape of the whole, and then chosen where it lies."""
    for axis, step in enumerate(steps):
        part = dilated(part, axis, step)
    if part.shape == whole.shape and set(steps) <= {1}:
        return part
    low = [start * symbolic.minimum(n, 1) for start, n in zip(starts, part.shape, strict=True)]
    high = [size - a - n for size, a, n in zip(whole.shape, low, part.shape, strict=True)]
    if (spread := whole.made_by(cinn.broadcast)) and not spread.x.rank and set(steps) <= {1}:
        return cinn.pad(part, spread.x, low, high)
    inside = []
    for axis, (start, count, step) in enumerate(zip(low, part.shape, steps, strict=True)):
        if (count, step) != (whole.shape[axis], 1):
            line = replaced([1] * whole.rank, axis, whole.shape[axis])
            offset = cinn.iota(line, axis) - start
            holds = (offset >= 0) & (offset < count)
            holds = holds & (offset % step == 0) if step > 1 else holds
            inside.append(cinn.broadcast(holds, range(whole.rank), whole.shape))
    padded = cinn.pad(part, known(0, part.dtype), low, high)
    return where(reduce(cinn.bitwise_and, inside), padded, whole)
