"""A contraction, seen as a batch of matrix products. A convolution's rows are its pixels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pir import symbolic
from pir.contract.limits import THIN
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.kernel.core import graph
from pir.kernel.core.graph import Map, Node, Reduce, Term
from pir.symbolic import Call, Size, Sizes, at_most, delinearize, product, symbols_of


@dataclass(frozen=True)
class Matrix:
    """One operand. Its lines are the rows of the first, or the columns of the second."""

    node: Node
    index: Callable[[Size, Size, Size], Sizes]  # of a batch, a line and a step along the depth
    lines: Size
    depth: Size


@dataclass(frozen=True)
class Product:
    node: Reduce
    batch_axes: list[int]  # those along which the second operand changes
    row_axes: list[int]
    columns: Size  # of one group. The groups of a convolution count as batches

    @classmethod
    def of(cls, node: Node) -> Product | None:
        """None if the node is no contraction that gains from tiles."""
        if not isinstance(node, Reduce) or len(node.accesses) != 2 or not node.shape:
            return None
        (_, left), (_, right) = node.accesses
        *axes, _ = range(len(node.shape))
        batch_axes = [axis for axis in axes if symbols_of(node.index[axis]) & symbols_of(*right)]
        column, columns = node.index[-1], node.shape[-1]
        # The first operand may change with the column only by groups, as `column // columns`.
        for atom in symbolic.atoms_of(*left):
            if atom.symbols & symbols_of(column):
                is_group = isinstance(atom, Call) and atom.function == "floordiv"
                columns = atom.operands[1] if is_group and atom.operands[0] == column else 1
        found = cls(node, batch_axes, [axis for axis in axes if axis not in batch_axes], columns)
        is_thin = any(at_most(size, THIN) for size in (found.rows, columns, found.depth))
        is_whole = columns * (node.shape[-1] // columns) == node.shape[-1] or found._groups == 1
        is_suited = node.dtype in (dtypes.float32, dtypes.float64) and node.combine == "addf"
        return found if is_suited and is_whole and not is_thin and node.identity == 0 else None

    @property
    def batches(self) -> Size:
        return product(self._extents(self.batch_axes)) * self._groups

    @property
    def rows(self) -> Size:
        return product(self._extents(self.row_axes))

    @property
    def depth(self) -> Size:
        return product(self.node.extents)

    @property
    def dtype(self) -> DType:
        """What the operands can be multiplied as: they may be halves that were widened."""
        left, right = self.narrowest(0).dtype, self.narrowest(1).dtype
        return left if left is right and left.widened is self.node.dtype else self.node.dtype

    def narrowest(self, position: int) -> Node:
        """An operand's elements, as halves if that is what they were cast from."""
        operand = self.node.accesses[position][0]
        (source,) = operand.operands
        if isinstance(source, Map) and source.result.name == "arith.extf" and not source.checks:
            (half,) = source.result.operands
            if half.name == "read" and half.dtype.bytes == 2 and source.dtype is dtypes.float32:
                return replace(source, dtype=half.dtype, result=half)
        return operand

    def index(self, batch: Size, row: Size, column: Size) -> Sizes:
        *digits, group = delinearize(batch, (*self._extents(self.batch_axes), self._groups))
        digits += delinearize(row, self._extents(self.row_axes))
        by_axis = dict(zip(self.batch_axes + self.row_axes, digits, strict=True))
        index = (*(by_axis[axis] for axis in sorted(by_axis)), group * self.columns + column)
        return tuple(0 if size == 1 else i for i, size in zip(index, self.node.shape, strict=True))

    def operand(self, position: int, dtype: DType) -> Matrix:
        def index(batch: Size, line: Size, step: Size) -> Sizes:
            at = self.index(batch, 0, line) if position else self.index(batch, line, 0)
            return self.node.reads_at(at, delinearize(step, self.node.extents))[position][1]

        node = _widened(self.narrowest(position), dtype)
        return Matrix(node, index, self.columns if position else self.rows, self.depth)

    def is_epilogue(self, results: Sequence[Node], known: set[Node]) -> bool:
        """Whether each element of the results needs just the same one of the product."""
        shape = symbolic.without_units(self.node.shape)
        if any(symbolic.without_units(node.shape) != shape for node in results):
            return False
        digits = symbolic.squeeze(own := self.node.some_index, self.node.shape)
        wanted = [(node, symbolic.unsqueeze(digits, node.shape)) for node in results]
        return self.is_only_reduction(wanted, own, known)

    def is_only_reduction(
        self, wanted: Sequence[tuple[Node, Sizes]], index: Sizes, known: set[Node]
    ) -> bool:
        """Whether the elements need no reduction but this one, and that only at this index."""
        pending = set(graph.ancestors([node for node, _ in wanted], known)) - known
        reductions = {node for node in pending if isinstance(node, Reduce)}
        needed = graph.elements_needed(wanted, known | reductions)
        return {(node, at) for node, at in needed if node in reductions} == {(self.node, index)}

    @property
    def _groups(self) -> Size:
        return 1 if self.columns == self.node.shape[-1] else self.node.shape[-1] // self.columns

    def _extents(self, axes: Sequence[int]) -> Sizes:
        return tuple(self.node.shape[axis] for axis in axes)


def _widened(node: Node, dtype: DType) -> Node:
    if node.dtype is dtype:
        return node
    view = graph.view_of(node)
    return replace(view, dtype=dtype, result=Term("arith.extf", dtype, (view.result,)))
