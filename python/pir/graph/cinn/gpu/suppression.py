"""Greedy suppression by a block of threads, which takes 64 boxes at a time.

The threads compare each of these boxes with all survivors so far, and note in a mask of bits which
earlier ones among the 64 it overlaps. What must happen in order is then only arithmetic on masks.
Unlike masks for all pairs, this needs little memory, and no work once enough boxes have survived.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce

from pir.graph.cinn.gpu.lines import TEAM
from pir.graph.core.imperative import (
    Buffer,
    Index,
    Variable,
    as_index,
    parallel,
    repeat_while,
    span,
)
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import Size

_CHUNK = 64
_PARTS = TEAM // _CHUNK  # threads that share the comparisons of one box


def suppress(
    candidates: Tensor,
    most: Size,
    threshold: Scalar,
    eta: float,
    overlap: Callable[[Index, Scalar, Scalar], Scalar],
) -> Buffer:
    """Which candidates survive. `overlap` takes a row, and the positions of a box and its rival."""
    (*batch, length), out = candidates.shape, Buffer(candidates.shape, dtypes.bool_)
    for row in parallel(batch):
        survivors = _Survivors(most, threshold, partial(overlap, row))
        done = Variable(as_index(0))
        with repeat_while(partial(survivors.needs_more, done, length)):
            start, bar = done.value, survivors.bar.value
            size = (as_index(length) - start).minimum(_CHUNK)
            if eta < 1:  # while each survivor moves the bar, boxes go one by one
                size = (bar > 0.5).select(1, size)
            for part, i in parallel([_PARTS, size]):
                survivors.compare(part, start, i, extract(candidates, [*row, start + i]))
            kept = survivors.admit(start, size)
            for (i,) in parallel([size]):
                out[*row, start + i] = (kept & _bit(i)).differs(0)
            if eta < 1:
                survivors.bar.value = ((bar > 0.5) & kept.differs(0)).select(bar * eta, bar)
            done.value = start + size
        for (i,) in parallel([as_index(length) - done.value]):
            out[*row, done.value + i] = False
    return out


class _Survivors:
    def __init__(
        self, most: Size, threshold: Scalar, overlap: Callable[[Scalar, Scalar], Scalar]
    ) -> None:
        self._masks, self._kept = Buffer([_PARTS, _CHUNK], dtypes.int64), Buffer([1], dtypes.int64)
        self._positions, self._most, self._overlap = Buffer([most], dtypes.index), most, overlap
        self._count, self.bar = Variable(as_index(0)), Variable(threshold)

    def needs_more(self, done: Variable, length: Size) -> Scalar:
        return (done.value < as_index(length)) & (self._count.value < as_index(self._most))

    def compare(self, part: Scalar, start: Scalar, i: Scalar, is_candidate: Scalar) -> None:
        """Notes the boxes that rule out box i. If it has lost already, it rules out itself."""
        alive, rival = Variable(is_candidate), Variable(part)
        with repeat_while(lambda: alive.value & (rival.value < self._count.value)):
            alive.value = self._overlap(start + i, self._positions[rival.value]) <= self.bar.value
            rival.value += _PARTS
        mask = Variable(alive.value.select(0, _bit(i)))
        with when(alive.value):
            for j in span(i, part, _PARTS):
                is_apart = self._overlap(start + i, start + j) <= self.bar.value
                mask.value |= is_apart.select(0, _bit(j))
        self._masks[part, i] = mask.value

    def admit(self, start: Scalar, size: Scalar) -> Scalar:
        """Adds the survivors of a chunk, and gives them as a mask."""
        for _ in parallel([]):  # one thread
            kept, count = Variable(constant(0, dtypes.int64)), Variable(self._count.value)
            for i in span(size):
                rivals = reduce(operator.or_, (self._masks[part, i] for part in range(_PARTS)))
                trial = kept.value | _bit(i)
                with when((rivals & trial).equals(0) & (count.value < as_index(self._most))):
                    self._positions[count.value] = start + i
                    kept.value, count.value = trial, count.value + 1
            self._kept[0] = kept.value
        admitted = self._kept[0]
        self._count.value += admitted.apply("math.ctpop").astype(dtypes.index)
        return admitted


def _bit(i: Scalar) -> Scalar:
    return constant(1, dtypes.int64) << i.astype(dtypes.int64)
