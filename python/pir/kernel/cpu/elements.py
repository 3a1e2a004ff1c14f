"""The evaluation of elements, on a CPU."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from mlir import ir
from mlir.dialects import arith

from pir import symbolic
from pir.contract.targets import LINE_BYTES, PERMUTE, Target
from pir.ir import dtypes
from pir.ir.scalar import Scalar
from pir.kernel.core import abi, llvm_ops
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Code
from pir.kernel.core.evaluation import Evaluation
from pir.kernel.core.graph import Kernel, Node
from pir.kernel.core.vectors import vector_of
from pir.kernel.cpu.memory import Memory
from pir.symbolic import Size

_INTEGERS = dtypes.int16, dtypes.int32, dtypes.int64
_NIBBLES, _TO_NIBBLE = (*range(8), *range(-8, 0)), 28


class Elements(Evaluation):
    """What one task of a kernel is generated with."""

    memory: Memory

    def __init__(
        self, kernel: Kernel, target: Target, services: abi.Services, code: Code, scratch: ir.Value
    ) -> None:
        super().__init__(kernel, code)
        self.target, self.services = target, services
        self.memory = Memory(code, services.function)
        self.outputs: dict[Node, Buffer] = {}
        self.scratch_bytes: Size = 0
        self._scratch = code.remember("scratch", scratch)

    def scratch(self, count: Size, dtype: dtypes.DType) -> ir.Value:
        """Room for elements in this thread's own memory. `count` depends only on sizes."""
        pointer = self.memory.address(self._scratch, self.scratch_bytes, dtypes.int8)
        self.scratch_bytes += symbolic.ceildiv(count * dtype.bytes, LINE_BYTES) * LINE_BYTES
        return pointer

    def fail(self, message: ir.Attribute) -> None:
        self.services.require(0, message)

    def apply(
        self, name: str, dtype: dtypes.DType, operands: Sequence[Scalar], attributes: Any = None
    ) -> Scalar:
        if name == "arith.sitofp" and dtype is dtypes.float32 and self.target.has_permute:
            word = _above_nibble(operands[0])
            if word is not None:
                return self._look_up_nibble(word)
        return super().apply(name, dtype, operands, attributes)

    def _look_up_nibble(self, word: Scalar) -> Scalar:
        """The word's highest four bits as a signed float, in fewer shifts than a conversion."""
        code, float32, int32 = self.code, dtypes.float32, dtypes.int32
        table = code.place(
            "nibbles", (), lambda: vector_of([code.constant(n, float32) for n in _NIBBLES])
        )
        positions = self.apply("arith.shrui", int32, [word, code.constant(_TO_NIBBLE, int32)])
        values = table.value, positions.value
        look_up = partial(llvm_ops.intrinsic, PERMUTE, table.value.type, *values)
        return Scalar(code.place((PERMUTE, *values), values, look_up), float32, word.lanes)

    def extreme(self, is_max: bool, a: Scalar, b: Scalar) -> Scalar:
        """In the shape of x86's own instruction, which gives its second operand for a NaN."""
        if _is_number(b):
            a, b = b, a
        chosen = (a > b if is_max else a < b).select(a, b)
        if _is_number(a):
            return chosen
        # All bits set is a NaN. LLVM would turn a second select into a slow blend, or a branch.
        bits = next(each for each in _INTEGERS if each.bits == a.dtype.bits)
        if_nan = a.differs(a).convert("extsi", bits)
        return (chosen.convert("bitcast", bits) | if_nan).convert("bitcast", a.dtype)


def lower_bound(value: ir.Value) -> float:
    """The constant that `extreme` took a maximum with to make the value, or else -inf."""
    select = value.owner
    if getattr(select, "name", "") == "arith.select":
        condition, *choices = select.operands
        test, bound = condition.owner, _constant(choices[0])
        if isinstance(test, arith.CmpFOp) and list(test.operands) == choices:
            is_maximum = test.predicate.value == arith.CmpFPredicate.OGT
            return bound if is_maximum and not math.isnan(bound) else -math.inf
    return -math.inf


def _above_nibble(x: Scalar) -> Scalar | None:
    """The word whose highest four bits `x` was shifted down from, if `x` fills a lookup."""
    if x.dtype is not dtypes.int32 or x.lanes != len(_NIBBLES):
        return None
    shift = x.value.owner
    if getattr(shift, "name", "") == "arith.shrsi" and _constant(shift.operands[1]) == _TO_NIBBLE:
        return Scalar.of(shift.operands[0])
    return None


def _is_number(x: Scalar) -> bool:
    return not math.isnan(_constant(x.value))


def _constant(value: ir.Value) -> float:
    """Of every lane, or NaN if the value is no constant."""
    op = value.owner
    if getattr(op, "name", "") == "vector.broadcast":
        op = op.operands[0].owner
    if getattr(op, "name", "") != "arith.constant":
        return math.nan
    held = op.attributes["value"]
    if isinstance(held, ir.DenseElementsAttr):
        return held.get_splat_value().value if held.is_splat else math.nan
    return held.value
