"""Cuts a contraction's rows and columns into units for the threads, once the sizes are known.

Threads split the rows if they can, since each then finds in its own cache what it wrote in the
layer before. If there are few rows and many weights they split the columns, and so the weights.
More than two threads soon run out of either, so they split both.
"""

from dataclasses import dataclass

from pir import symbolic
from pir.kernel.core.code import Code
from pir.kernel.cpu.launch import THREADS
from pir.kernel.cpu.tiles import Region
from pir.symbolic import Size, Sizes, ceildiv, maximum, minimum, product

_UNITS_PER_THREAD = 4  # at most, to even out the threads' loads
_LEAST_ROWS = 48  # of a unit; fewer leave too large a share to partial tiles
_LEAST_COLUMNS = 512  # of a unit that copies its rows, unless threads would be idle
_MOST_WORK = 2**30  # multiply-adds of a unit, since a call can only stop between units
_WIDE = 3  # columns per row, from which on the weights outweigh the activations

MANY_THREADS = minimum(maximum(THREADS.expr - 2, 0), 1)  # 1 or 0


@dataclass(frozen=True)
class Blocking:
    """Columns come in panels. At most `panels` of them, with their weights, stay in the cache."""

    panel: int
    panels: int | None = None  # None if each block costs a copy of its rows, and so should be wide
    is_fixed: bool = False  # whether blocks may not be smaller, because each costs a copy


@dataclass(frozen=True)
class Partition:
    batch: Sizes
    extents: Sizes  # of the axes that make up the rows
    step: Size  # rows that stay together
    row_blocks: Size
    column_blocks: Size = 1
    panel: int = 0
    panels_per_block: Size = 0
    is_wide: Size = 0  # 1 or 0

    @classmethod
    def of(
        cls,
        batch: Sizes,
        extents: Sizes,
        step: Size,
        most_rows: Size,
        columns: Size,
        blocking: Blocking | None,
        row_work: Size,
    ) -> "Partition":
        """`most_rows` are as many as stay in the cache from one block of columns to the next.

        `row_work` counts the multiply-adds of one row.
        """
        threads, rows, batches = THREADS.expr, product(extents), product(batch)
        steps = ceildiv(rows, step)
        worthwhile = batches * rows // (_LEAST_ROWS * threads)
        per_thread = minimum(worthwhile, _UNITS_PER_THREAD, threads * threads)  # 1 if it is alone
        row_blocks = maximum(threads * maximum(per_thread, 1) // maximum(batches, 1), 1)
        if blocking is None:
            for_stopping = ceildiv(rows, maximum(_MOST_WORK // maximum(row_work, 1), _LEAST_ROWS))
            return cls(batch, extents, step, minimum(maximum(row_blocks, for_stopping), steps))

        # Where a block costs no copy, the weights are compared with a pair of threads' rows.
        is_free = blocking.panels is not None and not blocking.is_fixed
        pairs = maximum(threads // 2, 1) if is_free else 1
        is_wide = minimum(maximum(columns * pairs - _WIDE * rows, 0), 1)
        panels = ceildiv(columns, blocking.panel)
        per_block: Size = blocking.panels or panels
        if blocking.panels is None:
            each = minimum(maximum(columns // (_LEAST_COLUMNS * threads), 1), _UNITS_PER_THREAD)
            per_block = maximum(_select(is_wide, ceildiv(panels, each * threads), panels), 1)
        elif is_free:
            finer = minimum(maximum(panels // (2 * _UNITS_PER_THREAD * threads), 1), per_block)
            per_block = maximum(_select(is_wide, finer, per_block), 1)
        column_blocks = ceildiv(panels, per_block)
        # Even a wide result is cut by rows if threads would be idle, or the rows leave the cache.
        wanted = ceildiv(
            (2 if blocking.panels else 1) * threads, maximum(batches * column_blocks, 1)
        )
        for_threads = minimum(wanted, rows // _LEAST_ROWS)
        for_cache = ceildiv(rows, maximum(most_rows, 1))
        most_units = threads * (_UNITS_PER_THREAD if is_free else 1)
        for_many = MANY_THREADS * (most_units // maximum(batches * column_blocks, 1))
        row_blocks = maximum(_select(is_wide, 0, row_blocks), for_threads, for_cache, for_many)
        row_blocks = minimum(row_blocks, steps)
        return cls(
            batch, extents, step, row_blocks, column_blocks, blocking.panel, per_block, is_wide
        )

    @property
    def units(self) -> Size:
        return product(self.batch) * self.row_blocks * self.column_blocks

    def region(self, code: Code, unit: Size) -> Region:
        """Neighbouring units go to one thread, so their order decides what the threads split."""
        rows = product(self.extents)
        row_blocks, column_blocks = (code.name(n, 1) for n in (self.row_blocks, self.column_blocks))
        item, position = map(code.name, symbolic.delinearize(unit, (0, row_blocks * column_blocks)))
        by_rows = symbolic.delinearize(position, (row_blocks, column_blocks))
        by_columns = symbolic.delinearize(position, (column_blocks, row_blocks))[::-1]
        is_wide = code.name(self.is_wide)
        block, column_block = (
            code.name(_select(is_wide, *pair)) for pair in zip(by_columns, by_rows, strict=True)
        )
        steps = code.name(ceildiv(rows, self.step))
        start, stop = (
            code.name(minimum(b * steps // row_blocks * self.step, rows), 0, rows)
            for b in (block, block + 1)
        )
        digits = zip(symbolic.delinearize(item, self.batch), self.batch, strict=True)
        leading = tuple(code.name(i, 0, n - 1) for i, n in digits)
        width = code.name(self.panels_per_block, 1) * self.panel if self.panel else None
        return Region(leading, self.extents, start, stop, column_block, width)


def _select(flag: Size, if_one: Size, if_zero: Size) -> Size:
    return if_zero + (if_one - if_zero) * flag
