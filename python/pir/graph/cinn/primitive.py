"""The base class of the primitives: the rules that each has, and how it fuses."""

import enum
import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from pir.contract.backends import GPU, backend_of
from pir.errors import check
from pir.graph.core.ops import Op, as_list, call_by_name, cinn
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.symbolic import Size


class Kind(enum.Enum):
    """How an op fuses. The latest kind among a kernel's ops decides most about its loops."""

    VIEW = enum.auto()  # computes nothing: copied into every kernel that reads it
    ELEMENTWISE = enum.auto()
    REDUCTION = enum.auto()
    CONTRACTION = enum.auto()  # runs in register tiles, and reads each input many times
    OPAQUE = enum.auto()  # a kernel of its own
    HOST = enum.auto()  # no kernel


FUSIBLE = (Kind.VIEW, Kind.ELEMENTWISE, Kind.REDUCTION, Kind.CONTRACTION)

KNOWN = (cinn.constant, cinn.from_sizes)  # these materialise constants and sizes
# These give back a stored weight.
PACKED = (cinn.unpack, cinn.winograd_filter, cinn.paired_weights, cinn.dequantize)

_HOST_SIZES = range(1, 10)  # elements in a tensor; a shape has no more
_HOST_DTYPES = (dtypes.bool_, dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64)


class Primitive:
    """The rules of one `cinn` op. A subclass defines the op of its own name, unless `abstract`.

    A rule's parameters are filled by name, from the op's arguments, `out` and `op`.
    """

    kind: ClassVar[Kind]
    cost: ClassVar[int] = 1  # vector instructions per element, roughly
    keeps_symbols: ClassVar[bool] = False  # whether `evaluate` works on arrays of sizes

    # Checks the arguments and gives the results' shapes and dtypes.
    infer: Callable[..., Any]
    # The results from NumPy arrays, for folding and for work on weights.
    evaluate: Callable[..., Any] | None = None
    # The results as linalg on tensors; see `pir.graph.core.structured`.
    lower: Callable[..., Any]
    # The same for a GPU, of an opaque primitive that needs another algorithm there.
    lower_for_gpu: Callable[..., Any] | None = None
    # The results as `pd` ops.
    to_pd: Callable[..., Any]
    # Each tensor operand's gradient, or None, from the result's `grad`, or the results' `grads`.
    vjp: Callable[..., Any] | None = None

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            cinn[re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()].define(cls())

    def operations(self, op: Op) -> Size:
        """How much arithmetic the op stands for, for profiles."""
        if self.kind is Kind.VIEW:
            return 0
        return op.x.size if self.kind is Kind.REDUCTION else op.out.size

    def may_fail(self, op: Op) -> bool:
        """Whether some elements could fail the call, which folding the op would hide."""
        return False

    def apply(self, op: Op) -> list[Any]:
        check(self.kind is Kind.HOST or not op.is_complex, "cannot work on complex numbers")
        op.results = as_list(op.call(self.infer))
        if len(op.results) == 1 and isinstance(out := op.out, Tensor) and out.data is None:
            out.data = self._follow_elements(op, out)
        return op.results

    def compute(self, op: Op, array_of: Callable[[Tensor], Any]) -> np.ndarray:
        """Runs `evaluate`, given the elements of each tensor operand."""

        def convert(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return tuple(map(convert, argument))
            return array_of(argument) if isinstance(argument, Tensor) else argument

        assert self.evaluate is not None
        arrays = {name: convert(argument) for name, argument in op.args.items()}
        with np.errstate(all="ignore"):
            return np.asarray(call_by_name(self.evaluate, arrays, op))

    def _follow_elements(self, op: Op, out: Tensor) -> np.ndarray | None:
        """The elements of a small result, if those of the operands are known."""
        if self.evaluate is None or not out.is_small or not has_static_arguments(op):
            return None
        inputs = op.tensors
        if any(x.data is None for x in inputs) or self.may_fail(op):
            return None
        if all(x.constant is not None for x in inputs):
            return known(self.compute(op, lambda x: x.data), out.dtype).data
        if self.keeps_symbols and out.dtype.is_signed:
            return known(self.compute(op, _as_objects), out.dtype).data
        return None


def has_static_arguments(op: Op) -> bool:
    lists = (op.args[a.name] for a in op.definition.schema.args if a.kind == "sizes")
    return all(isinstance(size, int) for sizes in lists for size in sizes)


def works_on_scalars(op: Op) -> bool:
    """Whether the host can do the op, one element after the other."""
    kind = getattr(op.definition.rules, "kind", None)
    if kind not in (Kind.VIEW, Kind.ELEMENTWISE, Kind.REDUCTION):
        return False
    tensors = [*op.tensors, op.out]
    if not all(x.size in _HOST_SIZES and x.dtype in _HOST_DTYPES for x in tensors):
        return False
    if kind is not Kind.VIEW or op.out.data is not None:
        return True
    rules = op.definition.rules
    return bool(rules.keeps_symbols and rules.evaluate) and has_static_arguments(op)


def is_on_gpu(op: Op) -> bool:
    return op.operation is not None and backend_of(op.operation) == GPU


def kind_of(op: Op) -> Kind:
    return op.definition.rules.kind


def _as_objects(tensor: Tensor) -> np.ndarray:
    assert tensor.data is not None
    return tensor.data.astype(object)
