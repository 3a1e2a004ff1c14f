"""A user's op whose meaning is a function in upstream's dialects, such as linalg.

The function is raised to primitives once, when the op is defined. Decomposing the op then copies
those in, so it gets shapes, fusion, sharding and gradients as any other op does.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from mlir import ir

from pir import symbolic
from pir.contract.signature import KERNEL
from pir.errors import Error, check
from pir.formats import mlir as mlir_format
from pir.frontend.calling import fitted
from pir.graph.core import autodiff
from pir.graph.core.analysis import Analysis
from pir.graph.core.builder import Builder
from pir.graph.core.inlining import inline
from pir.graph.core.ops import Op, cinn, current_evaluator
from pir.graph.core.requirements import require
from pir.graph.core.schema import Schema
from pir.graph.core.tensor import Tensor, known
from pir.graph.passes.parameters import parameters_in
from pir.ir import functions
from pir.ir.context import session
from pir.ir.dtypes import DType
from pir.ir.passes import INLINING, run_pipeline
from pir.symbolic import Size, Sizes

# A size in terms of the arguments' open sizes s0, s1, ..., or None if it depends on data.
_Formula: TypeAlias = str | None


class _Spec(NamedTuple):
    """A tensor of the body's signature."""

    dtype: DType
    shape: Sequence[Any]  # an argument's sizes have names, and a result's are `_Formula`s


class Body:
    """The rules of such an op. It holds text, since `pir-opt` has a new context for each input."""

    def __init__(self, source: str, schema: Schema, vjp: Any = None) -> None:
        self._schema, self.vjp = schema, vjp or self._derived_gradient
        try:
            check(isinstance(source, str), f"must be MLIR text, not a {type(source).__name__}")
            with session():
                self._read(source)
        except Error as error:
            raise Error(f"the body of {schema.full_name}: {error}") from None

    def apply(self, op: Op) -> list[Tensor]:
        inputs, sizes = self._inputs(op)
        for relation, left, right, message in self._checks:
            require(relation, symbolic.parse(left, sizes), symbolic.parse(right, sizes), message)
        if isinstance(current_evaluator(), Builder):
            return list(self._inline(inputs)[1])
        return [_inferred(result, sizes) for result in self._results]

    def _read(self, source: str) -> None:
        module = mlir_format.parse(source.encode(), "the text")
        self._check_signature(functions.main_function(module.operation))
        run_pipeline(module, *INLINING, "upstream-to-cinn", "pd-expand", verify=True)
        check(not parameters_in(module.operation), "cannot hold weights; make them arguments")
        main = functions.main_function(module.operation)
        self._summarize(main)
        digest = hashlib.sha256(source.encode()).hexdigest()[:8]
        for kernel in _kernels(module):  # names that no other op's kernels have
            old = functions.symbol_name(kernel)
            new = f"{self._schema.name.encode('ascii', 'replace').decode()}_{old}_{digest}"
            ir.SymbolTable.replace_all_symbol_uses(old, new, module.operation)
            ir.SymbolTable.set_symbol_name(kernel, new)
        self._text = module.operation.get_asm()

    def _check_signature(self, main: ir.Operation) -> None:
        schema, signature = self._schema, main.attributes["function_type"].value
        for argument in (*schema.args, *schema.outputs):
            is_passed = argument.kind not in ("str", "tensors") and not argument.optional
            check(
                is_passed, "cannot serve an op that has a string, or a list of or optional tensors"
            )
        names = ", ".join(argument.name for argument in schema.args)
        check(
            len(signature.inputs) == len(schema.args), f"must take a tensor for each of ({names})"
        )
        check(
            len(signature.results) == len(schema.outputs),
            f"must give {len(schema.outputs)} result(s)",
        )
        for type in (*signature.inputs, *signature.results):
            check(isinstance(type, ir.RankedTensorType), f"needs ranked tensors, not {type}")

    def _summarize(self, main: ir.Operation) -> None:
        """Notes all that shape inference needs, so that it does not read the IR again."""
        analysis, entry = Analysis().run(main), functions.body(main)
        arguments = [analysis[value] for value in entry.arguments]
        shapes = functions.argument_shapes(main)
        self._arguments = [
            _Spec(x.dtype, shape) for x, shape in zip(arguments, shapes, strict=True)
        ]
        named = {
            name: symbol
            for x, shape in zip(arguments, shapes, strict=True)
            for name, size in zip(shape, x.shape, strict=True)
            for symbol in symbolic.symbols_of(size)
        }
        self._size_names = list(named)
        placeholders = {symbol: symbolic.placeholder(i) for i, symbol in enumerate(named.values())}

        def formula(size: Size) -> _Formula:
            is_known = symbolic.symbols_of(size) <= placeholders.keys()
            return str(symbolic.substitute(size, placeholders)) if is_known else None

        results = (analysis[value] for value in functions.terminator(entry).operands)
        self._results = [_Spec(x.dtype, list(map(formula, x.shape))) for x in results]
        self._checks: list[tuple[str, str, str, str]] = []
        for operation, op in analysis.ops.items():
            if op.definition is cinn.require and operation.block == entry:
                left, right = map(formula, op.sizes)
                if left and right:
                    self._checks.append((op.relation, left, right, op.message))

    def _inputs(self, op: Op) -> tuple[list[Tensor], Sizes]:
        """A tensor for each of the body's arguments, and the values of its named sizes."""
        sizes: dict[str, Size] = {}
        inputs = []
        for argument, (dtype, shape) in zip(self._schema.args, self._arguments, strict=True):
            given = op.args[argument.name]
            x = given if argument.is_tensor else known(given, dtype)
            inputs.append(fitted(x, argument.name, dtype, shape, sizes))
        return inputs, tuple(sizes[str(name)] for name in self._size_names)

    def _inline(self, inputs: Sequence[Tensor]) -> tuple[list[Op], Sequence[Tensor]]:
        body = ir.Module.parse(self._text)
        for operation in functions.nested_operations(body.operation):
            operation.location = ir.Location.current
        module = functions.module_of(ir.InsertionPoint.current.block.owner.operation)
        for kernel in _kernels(body):
            if functions.symbol_name(kernel) not in ir.SymbolTable(module):
                kernel.clone(ir.InsertionPoint(functions.body(module)))
        entry = functions.body(functions.main_function(body.operation))
        return inline(entry, dict(zip(entry.arguments, inputs, strict=True)))

    def _derived_gradient(self, op: Op, grads: Sequence[Tensor]) -> list[Tensor | None]:
        inputs, _ = self._inputs(op)
        ops, results = self._inline(inputs)
        operands = [x for x, a in zip(inputs, self._schema.args, strict=True) if a.is_tensor]
        sources = list(dict.fromkeys(filter(autodiff.is_continuous, operands)))
        seeds = zip(results, grads, strict=True)
        found = autodiff.backpropagate(autodiff.steps_among(ops, sources), seeds, sources)
        totals = dict(zip(sources, found, strict=True))
        return [totals.pop(x, None) for x in operands]  # one that is passed twice gets it once


def _kernels(module: ir.Module) -> list[ir.Operation]:
    """Those that hold what could not be raised."""
    return [each for each in functions.defined_in(module.operation) if KERNEL in each.attributes]


def _inferred(result: _Spec, sizes: Sizes) -> Tensor:
    x = Tensor((), result.dtype)
    x.shape = tuple(
        x.new_size(axis) if formula is None else symbolic.parse(formula, sizes)
        for axis, formula in enumerate(result.shape)
    )
    return x
