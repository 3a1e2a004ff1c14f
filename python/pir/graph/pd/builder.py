"""Building `pd` ops as they are, with their mutable attributes and sizes as tensors."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from mlir import ir

from pir import symbolic
from pir.errors import Error
from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.builder import Builder
from pir.graph.core.evaluator import Evaluator, infer
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import Requirement
from pir.graph.core.rewriting import Patterns
from pir.graph.core.schema import Argument
from pir.graph.core.tensor import Dimension, Element, Tensor, as_tensor, known
from pir.graph.pd.kernel_key import check_dtype
from pir.ir import dtypes
from pir.symbolic import Atom, Call, Size, Symbol


class PdBuilder(Builder):
    def __init__(
        self,
        entry: ir.Block | None,
        patterns: Patterns | None = None,
        inference: Evaluator | None = None,
    ) -> None:
        super().__init__(entry)
        self.patterns = patterns or Patterns()
        self.inference = inference  # runs the decompositions that give the result types

    def apply(self, op: Op) -> list[Any]:
        schema = op.definition.schema
        if schema.dialect != "pd":
            raise Error(f"cannot build {op.definition} in a pd program")
        for argument in schema.args:
            if argument.mutable:
                op.args[argument.name] = _as_operand(op, argument)
        check_dtype(op)
        return self.rewrite_or_emit(op)

    def rewrite_or_emit(self, op: Op) -> list[Any]:
        infer(op, self.inference)
        simpler = self.patterns.rewrite(op)
        return self.emit(op) if simpler is None else simpler

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        if self.emits_checks:
            cinn.require.rules.to_pd((requirement.left, requirement.right), requirement.relation)

    def materialize_constant(self, tensor: Tensor) -> ir.Value:
        data, dtype = tensor.data, tensor.dtype
        assert data is not None
        if tensor.constant is None:
            sizes = [_computed(size) for size in data.flat]
            joined = pd.stack(sizes) if tensor.rank else sizes[0]
            built = (pd.reshape(joined, tensor.shape) if tensor.rank > 1 else joined).astype(dtype)
        elif tensor.rank == 1 and dtype is dtypes.int64:
            built = pd.full_int_array(data.tolist())
        elif dtype is dtypes.int64 and data.astype(float).ravel().tolist() != data.ravel().tolist():
            # The other ops hold their values as doubles. A pattern would fold this one again.
            flat = pd.full_int_array(data.ravel().tolist())
            (built,) = self.emit(Op(pd.reshape, {"x": flat, "shape": known(tensor.shape, dtype)}))
        elif data.size == 1:
            built = pd.full(tensor.shape, float(data.item()), dtype)
        else:
            built = pd.assign_value(tensor.shape, dtype, data.astype(float).ravel().tolist())
        return self.value(built)

    def materialize_size(self, size: Size) -> ir.Value:
        raise Error("a pd program has no place for an index value")


class MixedBuilder(PdBuilder, CinnBuilder):
    """Builds ops of any dialect without decomposing them, for tracing and differentiating."""

    def apply(self, op: Op) -> list[Any]:
        match op.definition.schema.dialect:
            case "pd":
                return PdBuilder.apply(self, op)
            case "cinn":
                return CinnBuilder.apply(self, op)
        return self.rewrite_or_emit(op)

    check_at_call, materialize_size = CinnBuilder.check_at_call, CinnBuilder.materialize_size


def _as_operand(op: Op, argument: Argument) -> Tensor:
    """A mutable attribute as the tensor that the IR holds."""
    given = op.args[argument.name]
    if isinstance(given, Tensor):
        return given
    if argument.kind == "float":
        if isinstance(given, symbolic.Expr):
            return as_tensor(given, dtypes.int64)
        # The operand's own dtype must not round what the data's dtype can hold.
        is_exact = abs(given) < 3e38 and known(given, dtypes.float32).data == given
        wide = not is_exact and any(x.dtype.bits == 64 for x in op.tensors)
        wide = wide or argument.type == "Scalar(double)"
        return known([given], dtypes.float64 if wide else dtypes.float32)
    items: Sequence[Any] = given if isinstance(given, tuple) else [given]
    if any(isinstance(item, Tensor) for item in items):
        scalars = [as_tensor(item, dtypes.int64).astype(dtypes.int64) for item in items]
        return pd.stack([pd.reshape(x, ()) if x.rank else x for x in scalars])
    return known(list(items), dtypes.int64)


def _computed(size: Size) -> Tensor:
    """Builds the `pd` ops that compute a size, as an int64 tensor of rank 0."""
    return symbolic.evaluate(size, _of_atom, lambda number: known(number, dtypes.int64))


def _of_call(call: Call) -> Tensor:
    operands = map(_computed, call.operands)
    if call.function != "floordiv":
        combine: dict[str, Callable[[Tensor, Tensor], Tensor]]
        combine = {"min": pd.minimum, "max": pd.maximum, "broadcast": _broadcast_size}
        return reduce(combine[call.function], operands)
    dividend, divisor = operands
    if not isinstance(call.operands[1], int):  # Paddle refuses to divide by 0
        divisor = pd.where(pd.equal(divisor, divisor * 0), divisor + 1, divisor)
    return dividend // divisor


def _broadcast_size(a: Tensor, b: Tensor) -> Tensor:
    """The larger one, unless either is 0."""
    return pd.maximum(a, b) * pd.minimum(pd.minimum(a, b), known(1, a.dtype))


def _of_atom(atom: Atom) -> Tensor:
    if isinstance(atom, Call):
        return _of_call(atom)
    assert isinstance(atom, Symbol)
    match atom.origin:
        case Dimension(source, position):
            sizes = pd.shape64(source)
        case Element(source, position):
            sizes = pd.flatten(source, 0, -1).astype(dtypes.int64)
        case _:
            raise Error(f"the size {atom.text} cannot be computed in pd")
    return pd.slice(sizes, [0], [position], [position + 1], decrease_axis=[0])
