"""Sequences whose length is known while importing, as exporters write a `split` or an `unbind`."""

from pir.errors import check
from pir.formats.onnx.converters import Subgraph, Value, converts
from pir.formats.onnx.ops.common import axis_of, ints, size, sizes
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common_indexing import MAX_PARTS
from pir.ir import dtypes
from pir.symbolic import static

Tensors = tuple[Tensor, ...]

converts("SequenceEmpty")(lambda: ())
converts("SequenceConstruct")(lambda *items: items)
converts("SequenceLength")(lambda items: known(len(items), dtypes.int64))


def _position(position: Tensor | None, count: int, last: int) -> int:
    """One that is left out is the last."""
    (given,) = ints(position, "position") or (last,)
    check(-count <= given <= last and last >= 0, f"has no position {given} among {count} tensors")
    return given + count if given < 0 else given


@converts("SequenceAt")
def sequence_at(items: Tensors, position: Tensor) -> Tensor:
    return items[_position(position, len(items), len(items) - 1)]


@converts("SequenceInsert")
def sequence_insert(items: Tensors, x: Tensor, position: Tensor | None) -> Tensors:
    at = _position(position, len(items), len(items))
    return *items[:at], x, *items[at:]


@converts("SequenceErase")
def sequence_erase(items: Tensors, position: Tensor | None) -> Tensors:
    at = _position(position, len(items), len(items) - 1)
    return items[:at] + items[at + 1 :]


@converts("SequenceMap")
def sequence_map(items: Tensors, *others: Value, body: Subgraph) -> list[Tensors]:
    check(items, "needs a tensor in its sequence")
    columns = [(x,) * len(items) if isinstance(x, Tensor) else x for x in (items, *others)]
    return list(zip(*(body(*row) for row in zip(*columns, strict=True)), strict=True))


@converts("SplitToSequence")
def split_to_sequence(x: Tensor, split: Tensor | None, *, axis: int, keepdims: int) -> Tensors:
    axis = axis_of(x, axis)
    if split is not None and split.rank:
        return tuple(pd.split(x, sizes(split), axis))
    whole = static(x.shape[axis], "the size of the axis that is split")
    step = 1 if split is None else static(size(split), "the length of a part")
    check(step > 0 and whole <= step * MAX_PARTS, f"cannot split {x} into parts of {step}")
    parts = pd.split(x, [min(step, whole - start) for start in range(0, whole, step)], axis)
    return tuple(
        part if keepdims or split is not None else pd.squeeze(part, [axis]) for part in parts
    )


@converts("ConcatFromSequence")
def concat_from_sequence(items: Tensors, *, axis: int, new_axis: int) -> Tensor:
    return (pd.stack if new_axis else pd.concat)(items, axis)
