"""Stable sorting and selection inside a kernel, on integer keys that carry positions."""

from collections.abc import Callable, Iterator

from pir.graph.core.imperative import LANES, Buffer, Variable, as_index, fold, repeat_while, span
from pir.ir import dtypes
from pir.ir.control import loop, when
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant
from pir.symbolic import Size, minimum

_FEW = 40  # entries, up to which insertion beats the fixed costs of a radix sort
_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS


def key_dtype(dtype: DType) -> DType:
    return dtypes.int64 if dtype.bits > 32 else dtypes.int32


def sort_key(element: Scalar) -> Scalar:
    """An integer that orders as the element does. The zeros are equal, and so are all NaNs."""
    dtype = key_dtype(element.dtype)
    if not element.dtype.is_float:
        return element.astype(dtype)
    number = element.astype(element.dtype.widened)
    magnitude = number.apply("math.absf").convert("bitcast", dtype)
    if number.dtype is dtypes.float32:  # whose denormals count as zero, as in comparisons
        magnitude = number.equals(0).select(0, magnitude)
    signed = (number < 0).select(-magnitude, magnitude)
    return number.equals(number).select(signed, dtype.highest)


class Sorter:
    """Finds the `count` smallest of `length` keys, in order, in time that is linear in `length`."""

    def __init__(self, length: Size, count: Size, dtype: DType) -> None:
        self._length, self._count = as_index(length), as_index(count)
        self._selects, self._is_few = count != length, self._count <= _FEW
        capacity = minimum(length, 4 * count + _DIGITS)
        self._capacity = as_index(capacity)
        # A radix sort moves entries between two rows. A vector may reach past the last entry.
        self._keys = Buffer([2, capacity + LANES], key_dtype(dtype))
        self._positions = Buffer([2, capacity + LANES], dtypes.index)
        self._starts = Buffer([_DIGITS], dtypes.int64)

    def smallest(self, key_at: Callable[..., Scalar]) -> Iterator[tuple[Scalar, Scalar]]:
        """Loops over their ranks and positions. There must be at least one.

        `key_at` takes a position. Unless all keys are wanted, it may also be given a number of
        lanes, for a vector of the keys from there on.
        """
        first = self._is_few.select(self._count, self._capacity)
        for i in span(first):
            self._keys[0, i], self._positions[0, i] = key_at(i), i
        with when(self._is_few):
            self._insert(as_index(1), first)
        if self._selects:
            self._select(key_at, first)
        row = Variable(as_index(0))
        with when(~self._is_few):
            self._sort_by_digits(row)
        for rank in span(self._count):
            yield rank, self._positions[row.value, rank]

    def _select(self, key_at: Callable[..., Scalar], first: Scalar) -> None:
        """In turn cuts the entries down to `count` and adds more, until all keys were seen."""
        held, seen = Variable(first), Variable(first)
        bar = Variable(self._keys[0, 0])  # the largest of the best, which a later key must beat
        is_running = Variable(self._count < self._length)
        with repeat_while(lambda: is_running.value):
            with when(self._is_few):
                self._insert(self._count, held.value)
                bar.value = self._keys[0, self._count - 1]
            with when(~self._is_few & (held.value > self._count)):
                bar.value = self._prune(held.value)
            held.value, is_running.value = self._count, seen.value < self._length
            self._gather(key_at, bar.value, seen, held, self._is_few.select(first + 1, first))

    def _gather(
        self,
        key_at: Callable[..., Scalar],
        bar: Scalar,
        seen: Variable,
        held: Variable,
        enough: Scalar,
    ) -> None:
        """Appends further keys that beat the bar. Most vectors have none."""
        with repeat_while(lambda: (seen.value < self._length) & (held.value < enough)):
            start, may_beat = seen.value, Variable(constant(True, dtypes.bool_))
            with when(start + LANES <= self._length):
                may_beat.value = fold("or", key_at(start, LANES) < bar.splat(LANES))
            seen.value = (start + LANES).minimum(self._length)
            with when(may_beat.value):
                for i in span(seen.value, start):
                    self._append_if((key := key_at(i)) < bar, key, i, held)

    def _append_if(self, is_kept: Scalar, key: Scalar, position: Scalar, held: Variable) -> None:
        """A branch would be mispredicted too often."""
        self._keys[0, held.value], self._positions[0, held.value] = key, position
        held.value += is_kept.astype(dtypes.index)

    def _insert(self, ordered: Scalar, held: Scalar) -> None:
        """Moves further entries into the ordered ones, of which those beyond `count` drop out."""
        for i in span(held, ordered):
            key, position = self._keys[0, i], self._positions[0, i]
            hole = Variable(i.minimum(self._count))

            def is_too_late(hole: Variable = hole, key: Scalar = key) -> Scalar:
                return (hole.value > 0) & (key < self._keys[0, (hole.value - 1).maximum(0)])

            with repeat_while(is_too_late):
                for entries in (self._keys, self._positions):
                    entries[0, hole.value] = entries[0, hole.value - 1]
                hole.value -= 1
            self._keys[0, hole.value], self._positions[0, hole.value] = key, position

    def _prune(self, held: Scalar) -> Scalar:
        """Keeps the best `count` entries as they lie, and gives their largest key.

        That is the highest number with fewer than `count` keys below it, found bit by bit.
        """
        dtype = self._keys.dtype
        self._keys[0, held] = constant(dtype.highest, dtype, LANES)
        bar, ties = Variable(constant(dtype.lowest, dtype)), Variable(self._count)
        for i in span(dtype.bits):
            trial = bar.value ^ (constant(1, dtype) << (dtype.bits - 1 - i).astype(dtype))
            with loop(as_index(0), held, as_index(LANES), [constant(0, dtype, LANES)]) as counts:
                is_below = self._keys.load_vector((0, counts.index), LANES) < trial.splat(LANES)
                counts.carried[0] += is_below.astype(dtype)
            room = self._count - fold("add", counts.carried[0].astype(dtypes.int64)).astype(i.dtype)
            bar.value = (room > 0).select(trial, bar.value)
            ties.value = (room > 0).select(room, ties.value)
        kept = Variable(as_index(0))
        for i in span(held):
            key = self._keys[0, i]
            is_tie = key.equals(bar.value)
            is_kept = (key < bar.value) | (is_tie & (ties.value > 0))
            self._append_if(is_kept, key, self._positions[0, i], kept)
            ties.value -= is_tie.astype(dtypes.index)
        return bar.value

    def _sort_by_digits(self, row: Variable) -> None:
        """A radix sort, from the lowest digit up. It skips those in which all keys agree."""
        dtype, starts = self._keys.dtype, self._starts
        differing = Variable(constant(0, dtype))
        for i in span(self._count):
            differing.value |= self._keys[0, i] ^ self._keys[0, 0]
        for place in span(dtype.bits // _DIGIT_BITS):
            shift, source = (place * _DIGIT_BITS).astype(dtype), row.value
            with when(((differing.value >> shift) & (_DIGITS - 1)).differs(0)):
                for digit in span(_DIGITS // LANES):
                    starts[digit * LANES] = constant(0, starts.dtype, LANES)
                for i in span(self._count):
                    starts[_digit(self._keys[source, i], shift)] += 1
                total = Variable(constant(0, starts.dtype))
                for digit in span(_DIGITS):
                    starts[digit], total.value = total.value, total.value + starts[digit]
                for i in span(self._count):
                    key, position = self._keys[source, i], self._positions[source, i]
                    target = starts[digit := _digit(key, shift)]
                    starts[digit] = target + 1
                    self._keys[1 - source, target] = key
                    self._positions[1 - source, target] = position
                row.value = 1 - source


def _digit(key: Scalar, shift: Scalar) -> Scalar:
    """With the sign flipped, negative keys come first."""
    return ((key ^ key.dtype.lowest) >> shift) & (_DIGITS - 1)
