"""The builder that users' Python runs under. It records their lines, and refuses stale tensors."""

import hashlib
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from mlir import ir

from pir.errors import Error, check
from pir.frontend.arguments import converted_arguments
from pir.frontend.user_lines import at_users_line
from pir.graph.core.builder import current_builder
from pir.graph.core.ops import CUSTOM, Op, is_evaluating
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import MAX_KNOWN_ELEMENTS, Tensor
from pir.graph.pd.builder import MixedBuilder
from pir.ir import dtypes
from pir.ir.functions import block_of
from pir.ir.scalar import create
from pir.ir.types import tensor_type
from pir.symbolic import Size

Weights: TypeAlias = MutableMapping[str, np.ndarray]

NO_WEIGHTS = "passes get weights from a PassManager, or from pir-opt's --weights"


class Tracer(MixedBuilder):
    """Builds for `pir.trace`, or, given patterns, for a rewrite.

    In a rewrite, new ops keep the location of the op that they replace.
    """

    def __init__(
        self, entry: ir.Block | None, weights: Weights | None, patterns: Patterns | None = None
    ) -> None:
        super().__init__(entry, patterns)
        self.emits_checks = True
        self.weights = weights
        self._is_rewriting = patterns is not None
        self._is_applying = False
        self.made: list[Tensor] = []
        # Tensors that are known to dominate the insertion point. Asking MLIR is slow, since it
        # renumbers the whole block after each edit.
        self.in_sight: set[Tensor] = set()

    def apply(self, op: Op) -> list[Any]:
        if self._is_applying:  # a part of the op that the user asked for
            return super().apply(op)
        self._is_applying = True
        try:
            with at_users_line(f"'{op.name}' op ", locates_ops=not self._is_rewriting):
                if op.definition.schema.dialect in ("pd", CUSTOM):  # it may come from `Op.again`
                    op.args = converted_arguments(op.definition, op.args.values())
                results = super().apply(op)
            self.in_sight.update(x for x in op.results if isinstance(x, Tensor))
            return [self.adopt(x) if isinstance(x, Tensor) else x for x in results]
        finally:
            self._is_applying = False

    def value(self, fact: Tensor | Size) -> ir.Value:
        if isinstance(fact, Tensor) and fact not in self.in_sight and not _is_in_sight(fact):
            raise Error(f"uses {fact}, which is of another program or branch, or comes later")
        return super().value(fact)

    def adopt(self, x: Tensor) -> Tensor:
        self.made.append(x)
        return x

    @contextmanager
    def inside(self, block: ir.Block) -> Iterator[None]:
        """Builds in a block.

        Its tensors go stale afterwards, since they are out of scope or erased.
        """
        count = len(self.made)
        try:
            with super().inside(block):
                yield
        finally:
            for x in self.made[count:]:
                if x.value is not None and block_of(x.value) == block:
                    x.value = x.op = None

    def weight(self, name: str, array: np.ndarray) -> Tensor:
        self.add_weight(name, array)
        type = tensor_type(array.shape, dtypes.as_dtype(array.dtype).type)
        stored = ir.StringAttr.get(name)
        value = self.once(
            ("weight", name), [], lambda: create("pd.parameter", type, parameter_name=stored)
        )
        return self.adopt(Tensor.opaque(value))

    def add_weight(self, name: str, array: np.ndarray, may_rename: bool = False) -> str:
        """Stores a weight, and gives its name. With `may_rename`, a taken name is changed."""
        if self.weights is None:
            raise Error(f"cannot add the weight '{name}': {NO_WEIGHTS}")
        old = self.weights.setdefault(name, array)
        if old is array or _digest(old) == _digest(array):
            return name
        check(may_rename, f"two different weights are called '{name}'")
        return self.add_weight(f"{name}'", array, may_rename)

    def materialize_constant(self, tensor: Tensor) -> ir.Value:
        """Makes a large constant a weight, so that it stays outside the IR."""
        array = tensor.constant
        if array is None or array.size <= MAX_KNOWN_ELEMENTS or self.weights is None:
            return super().materialize_constant(tensor)
        return self.value(self.weight(f"constant.{_digest(array)[:16]}", array))


def current_tracer(what: str) -> Tracer:
    if not is_evaluating() or not isinstance(tracer := current_builder(), Tracer):
        raise Error(f"{what} needs pir.trace, a pattern or Function.replace")
    return tracer


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()


def _is_in_sight(x: Tensor) -> bool:
    """Whether x's value dominates the insertion point. True if it has no value yet."""
    if (value := x.value) is None:
        return True
    home, here = block_of(value), ir.InsertionPoint.current
    block, before = here.block, here.ref_operation
    while block != home:
        before = block.owner.operation
        if before.name == "func.func":
            return False
        block = before.block
    is_argument = isinstance(value, ir.BlockArgument)
    return is_argument or before is None or value.owner.operation.is_before_in_block(before)
