"""One step of a register tile on a microkernel: several steps of the depth in each lane."""

from dataclasses import dataclass

from mlir import ir

from pir import symbolic
from pir.contract.microkernels import Microkernel
from pir.contract.targets import Target
from pir.ir import dtypes
from pir.ir.attributes import integer
from pir.ir.scalar import Scalar, create, type_of
from pir.kernel.core import llvm_ops
from pir.kernel.core.graph import Node, Reduce, stored_element
from pir.kernel.cpu import panels
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Sizes


@dataclass(frozen=True)
class DotProduct:
    elements: Elements
    node: Reduce
    kernel: Microkernel

    @classmethod
    def of(cls, elements: Elements, node: Reduce) -> "DotProduct | None":
        """If the target has an instruction for these operands, and both lie as it needs them."""
        if (kernel := microkernel_of(node, elements.target)) is None:
            return None
        source, at = stored_element(*node.accesses[0], elements.buffers)
        is_loaded = source in elements.buffers and elements.code.scopes[-1].mask is None
        return cls(elements, node, kernel) if is_loaded and runs_along(node, at) else None

    def add(self, total: Scalar, index: Sizes, reduction_index: Sizes) -> Scalar:
        """`reduction_index` is that of the first of the interleaved steps."""
        assert total.lanes is not None
        left = self.activations(index, reduction_index, total.lanes)
        _, panel = self.node.reads_at(index, reduction_index)
        right = self._load(panel, self.kernel.weights, total.lanes * self.kernel.interleave)
        if self.kernel.activations.bits > right.dtype.bits:
            right = self.elements.apply("arith.extsi", self.kernel.activations, [right])
        return multiply_add(self.kernel, total, left, right.value)

    def activations(self, index: Sizes, reduction_index: Sizes, lanes: int) -> ir.Value:
        """The row's interleaved steps, in every lane."""
        row, _ = self.node.reads_at(index, reduction_index)
        code, type = (
            self.elements.code,
            type_of(self.kernel.activations, lanes * self.kernel.interleave),
        )
        spread = code.splat(self._load(row, dtypes.int32, None), lanes).value
        return code.place(
            ("bitcast", spread), [spread], lambda: create("llvm.bitcast", type, [spread])
        )

    def _load(self, element: tuple[Node, Sizes], dtype: dtypes.DType, count: int | None) -> Scalar:
        source, at = stored_element(*element, self.elements.buffers)
        return self.elements.memory.load_from(self.elements.buffers[source], at, dtype, count)


def microkernel_of(node: Reduce, target: Target) -> Microkernel | None:
    """The one that takes the product's dtypes, and its weights as they were packed."""
    layout = panels.packed(node, target) if node.reduction_axes else None
    if layout is None or not symbolic.at_most(target.lanes(node.dtype), node.shape[-1]):
        return None
    names = operand_names(node)
    for kernel in target.microkernels if len(names) == 2 else ():
        is_packed = kernel.interleave == layout.interleave
        if is_packed and kernel.takes(names[0], names[1], node.dtype, layout.small_pairs):
            return kernel
    return None


def multiply_add(kernel: Microkernel, total: Scalar, left: ir.Value, right: ir.Value) -> Scalar:
    assert total.lanes is not None
    if kernel.pairs:  # the second instruction then only widens, and adds neighbours
        halves = type_of(dtypes.int16, 2 * total.lanes)
        left = llvm_ops.intrinsic(kernel.pairs, halves, left, right)
        ones = ir.DenseElementsAttr.get_splat(halves, integer(1, 16))
        right = create("arith.constant", halves, [], value=ones)
    operands = [total.value, left, right] if kernel.accumulates else [left, right]
    sums = Scalar(
        llvm_ops.intrinsic(kernel.intrinsic, total.value.type, *operands), total.dtype, total.lanes
    )
    return sums if kernel.accumulates else total + sums


def operand_names(node: Reduce) -> tuple[str, ...]:
    return tuple(map(_signed_name, node.operands, node.widenings))


def _signed_name(operand: Node, widening: str | None) -> str:
    """Types in linalg have no sign, so the op that widens an operand tells it."""
    return "u" * (widening == "extui") + operand.dtype.name


def runs_along(node: Reduce, at: Sizes) -> bool:
    """Whether the last reduction axis, and only that, goes through the elements of a row."""
    depth = node.reduction_axes[-1]
    others = symbolic.symbols_of(*at[:-1])
    return at[-1:] == (depth,) and not others & symbolic.symbols_of(depth, node.index[-1])
