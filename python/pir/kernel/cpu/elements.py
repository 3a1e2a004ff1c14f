"""The evaluation of elements, on a CPU."""

import math

from mlir import ir
from mlir.dialects import arith

from pir import symbolic
from pir.contract.targets import LINE_BYTES, Target
from pir.ir import dtypes
from pir.ir.scalar import Scalar
from pir.kernel.core import abi
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Code
from pir.kernel.core.evaluation import Evaluation
from pir.kernel.core.graph import Kernel, Node
from pir.kernel.cpu.memory import Memory
from pir.symbolic import Size

_INTEGERS = dtypes.int16, dtypes.int32, dtypes.int64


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
