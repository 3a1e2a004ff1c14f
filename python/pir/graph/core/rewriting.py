"""Rewrite patterns, and the driver that applies them in one sweep through a function."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mlir import ir

from pir.contract.backends import backend_of
from pir.errors import Error, check
from pir.graph.core.analysis import Analysis
from pir.graph.core.builder import Builder
from pir.graph.core.dead_code import erase_dead_ops, is_used
from pir.graph.core.declared_types import check_declared
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import Op, OpDef, as_list, call_by_name, definition_for
from pir.graph.core.templates import Template
from pir.graph.core.tensor import Tensor
from pir.ir import functions, statistics
from pir.ir.edges import fit_types
from pir.ir.locations import describe
from pir.symbolic import Size

F = TypeVar("F", bound=Callable[..., Any])

_MAX_DEPTH = 40  # of patterns that fire on the ops that patterns build

trace = logging.getLogger("pir.patterns")


class Patterns:
    """A set of rewrite patterns, which includes those of the given sets.

    A pattern is a function that returns an op's replacement, built by ordinary calls, or None to
    decline. Its parameters are filled by name, from its template's variables, the op's arguments,
    `op` and `out`. Only the shape and dtype of `out` may be used. The patterns also apply to each
    op that a pattern builds, before it reaches the IR.
    """

    __all__ = ("on",)  # the public members; `rewrite` serves the builders

    def __init__(self, *included: Patterns) -> None:
        for each in included:
            check(isinstance(each, Patterns), f"expected a set of patterns, not {each!r}")
        self._included = included
        self._by_root: dict[OpDef, list[tuple[Template | None, Callable[..., Any]]]] = {}
        self._nested: list[Op] = []  # the ops that are being rewritten, outermost first

    def __dir__(self) -> Sequence[str]:
        return self.__all__

    def on(self, *roots: Any) -> Callable[[F], F]:
        """Adds the function as a pattern. Each root is an op, an op's name or a template."""
        check(roots, "a pattern needs an op or a template to match")
        definitions = list(map(definition_for, roots))

        def register(pattern: F) -> F:
            for root, definition in zip(roots, definitions, strict=True):
                template = root if isinstance(root, Template) else None
                check_parameters(pattern, definition, template)
                self._by_root.setdefault(definition, []).append((template, pattern))
            return pattern

        return register

    def rewrite(self, op: Op) -> list[Any] | None:
        """The replacements from the first pattern that applies to the op, or None."""
        for patterns in self._included:
            if (results := patterns.rewrite(op)) is not None:
                return results
        for template, pattern in self._by_root.get(op.definition, ()):
            if not op.results:
                infer(op)
            for bound in template.matches(op, {}) if template else [{}]:
                if (replacement := self._run(pattern, op, bound)) is not None:
                    statistics.count(_name(pattern), "Number of times that the pattern applied")
                    if trace.isEnabledFor(logging.DEBUG):
                        place = describe(ir.Location.current) or "?"
                        trace.debug("%s: %s rewrote %s", place, _name(pattern), op)
                    return as_list(replacement)
        return None

    def _run(self, pattern: Callable[..., Any], op: Op, bound: dict[str, Any]) -> Any:
        if len(self._nested) >= _MAX_DEPTH:
            if _moves_up_a_chain(self._nested):
                return None  # stop here, before Python's stack overflows
            raise Error(f"is rewritten without end: {_name(pattern)} matches what it leads to")
        self._nested.append(op)
        try:
            return call_by_name(pattern, op.args | bound, op)
        finally:
            self._nested.pop()


def _moves_up_a_chain(nested: Sequence[Op]) -> bool:
    """Tells a deep but finite series of rewrites from a cycle.

    In a finite one, such as a transpose that moves up a long chain, the later half of the nested
    rewrites touches tensors of the program that the earlier half did not.
    """
    newest = max((x.serial for x in nested[0].tensors), default=-1)
    earlier, later = (
        {x.serial for op in ops for x in op.tensors if x.serial <= newest and x.value is not None}
        for ops in (nested[: len(nested) // 2], nested)
    )
    return later != earlier


def check_parameters(
    pattern: Callable[..., Any], root: OpDef, template: Template | None = None
) -> None:
    """Checks that a match can fill each of the function's parameters."""
    check(callable(pattern), f"a pattern must be a function, not {pattern!r}")
    variables = sorted(template.variables) if template else []
    offered = dict.fromkeys([*variables, *(a.name for a in root.schema.args), "op", "out"])
    for name, parameter in inspect.signature(pattern).parameters.items():
        check(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD, f"'{name}' must be positional")
        if name not in offered:
            raise Error(f"{_name(pattern)} takes '{name}', but there are {', '.join(offered)}")


def _name(pattern: Callable[..., Any]) -> str:
    return getattr(pattern, "__name__", repr(pattern))


class Rewriter(Analysis):
    """Calls `rewrite` on each op in order, and replaces the op by what that returns.

    It also makes every type as static as the analysis can. Where a declared type is more static
    than that, it adds a check, unless `trusts_types` is set.
    """

    def __init__(
        self,
        builder: Builder,
        rewrite: Callable[[Op], Sequence[Any] | None],
        trusts_types: bool = False,
    ) -> None:
        super().__init__()
        self.builder, self.rewrite, self.trusts_types = builder, rewrite, trusts_types

    def run(self, function: ir.Operation) -> Rewriter:
        with self.builder.building():
            super().run(function)
        erase_dead_ops(functions.body(function))
        return self

    def visit_op(self, op: Op) -> None:
        operation = op.operation
        assert operation is not None
        with ir.InsertionPoint(operation), operation.location:
            self.builder.backend = backend_of(operation)
            replacements = self.rewrite(op)
            if replacements is None:
                super().visit_op(op)
                for result in op.results:
                    if isinstance(result, Tensor) and result.value is not None:
                        self.refine_type(result.value, result, operation)
            else:
                self.replace(operation, replacements)

    def visit_other(self, operation: ir.Operation) -> None:
        if operation.name == "tensor.cast":  # fit_types puts back those that are still needed
            with ir.InsertionPoint(operation), operation.location:
                self.replace(operation, [self[operation.operands[0]]])
        else:
            super().visit_other(operation)
            fit_types(operation)

    def refine_type(self, value: ir.Value, x: Tensor, operation: ir.Operation) -> None:
        if (declared := value.type) != (inferred := x.type):
            value.set_type(inferred)
            if is_used(value) and not self.trusts_types:
                check_declared(declared, x, operation, self.builder)

    def arrive(self, value: ir.Value, shape: Sequence[Size | None]) -> None:
        super().arrive(value, shape)
        value.set_type(self[value].type)

    def replace(self, operation: ir.Operation, replacements: Sequence[Any]) -> None:
        if len(operation.results) != len(replacements):
            raise Error(f"has {len(operation.results)} results, expected {len(replacements)}")
        for result, fact in zip(operation.results, replacements, strict=True):
            if isinstance(fact, Tensor) and is_used(result):
                value = self.builder.value(fact)
                if not self.trusts_types and value.type != result.type:
                    check_declared(result.type, fact, operation, self.builder)
                # If so, its users read the value, rather than each compute the long expressions
                # again.
                is_long = fact.has_long_elements
                self.facts[value] = Tensor.opaque(value) if is_long else fact
                result.replace_all_uses_with(value)
            elif is_used(result):  # a size: its users are replaced in turn, or keep it alive
                self.facts[result] = fact
                return
            self.facts.pop(result, None)
        operation.erase()
