"""Work on weights alone moves into a function of its own, which `compile` runs once."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from mlir import ir

from pir.contract.backends import BACKEND
from pir.graph.cinn.elementwise import widens_on_gpu
from pir.graph.cinn.primitive import Kind, has_static_arguments
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import (
    HOISTED,
    hoisted_in,
    is_parameter,
    name_of,
    parameters_in,
    weight_of,
    weights_named_in,
)
from pir.ir import cloning, functions, statistics
from pir.ir.locations import errors_at
from pir.ir.passes import module_pass
from pir.ir.scalar import create
from pir.symbolic import Size, static

Weights: TypeAlias = Mapping[str, np.ndarray | None]  # None where only other ranks hold one

_MAX_INVENTED = 1 << 22  # elements that no weight backs, such as those of a broadcast
_FREE_IN_KERNELS = (cinn.broadcast, cinn.iota, cinn.constant)


def is_weight(x: Tensor) -> bool:
    """Whether x can be computed while compiling, and is no huge broadcast, `iota` or constant."""
    return _is_known(x) and not _is_invented(x)


def _is_known(x: Tensor) -> bool:
    if x.op is None:
        return is_parameter(x.value) or x.constant is not None
    pending = [x.op]  # not by recursion: the chain behind an activation is as long as the model
    while pending:
        op = pending[-1]
        producers = [t.op for t in op.tensors if t.op and "is_known" not in t.op.notes]
        if producers and _can_evaluate(op):
            pending += producers
        else:
            pending.pop().notes["is_known"] = _can_evaluate(op) and all(
                t.op.notes["is_known"] if t.op else _is_known(t) for t in op.tensors
            )
    return x.op.notes["is_known"]


def _is_invented(x: Tensor) -> bool:
    return bool(x.made_by(*_FREE_IN_KERNELS)) and static(x.size) > _MAX_INVENTED


def _can_evaluate(op: Op) -> bool:
    """Whether NumPy should compute the op, once its operands are known.

    A huge broadcast is accepted only in an elementwise op with a weight of its shape, since the
    result is then no larger than that weight.
    """
    rules = op.definition.rules
    if not getattr(rules, "evaluate", None) or not has_static_arguments(op) or rules.may_fail(op):
        return False
    if len(op.results) != 1 or not all(x.is_static for x in (op.out, *op.tensors)):
        return False
    invented = [_is_invented(x) for x in op.tensors if x.rank]
    return not any(invented) or (rules.kind is Kind.ELEMENTWISE and not all(invented))


@module_pass
def cinn_hoist_weights(module: ir.Operation) -> None:
    """Moves what depends only on weights into `@prepare_weights`, whose results are new weights."""
    main = functions.main_function(module)
    analysis = Analysis().run(main)
    leaving: set[ir.Operation] = set()
    wanted: list[Tensor] = []
    for operation, op in reversed(analysis.ops.items()):
        if op.results and isinstance(op.out, Tensor) and _is_known(op.out):
            is_needed = any(use.owner.operation not in leaving for use in operation.result.uses)
            if is_needed and (op.definition in _FREE_IN_KERNELS or widens_on_gpu(op)):
                continue  # storing it would only make the weights larger
            leaving.add(operation)
            if is_needed:
                wanted.append(op.out)
    statistics.count("num-weights", "Number of weights computed while compiling", len(wanted))
    if wanted:
        _move_out(module, main, wanted[::-1])


def _move_out(module: ir.Operation, main: ir.Operation, wanted: Sequence[Tensor]) -> None:
    taken = {name_of(op) for op in parameters_in(module)}
    fresh = (name for n in itertools.count() if (name := f"prepared.{n}") not in taken)
    names = [ir.StringAttr.get(name) for name in itertools.islice(fresh, len(wanted))]
    symbols = ir.SymbolTable(module)
    with ir.InsertionPoint(main):
        prepare = functions.create_function("prepare_weights", [])
    symbols.insert(prepare)  # which renames it if the name is taken
    with ir.InsertionPoint(functions.body(prepare)):
        copies: dict[ir.Value, ir.Value] = {}
        values = [cloning.clone_with_producers(x.value, copies) for x in wanted]
        ir.Operation.create("func.return", [], values)
    for copy in functions.nested_operations(prepare):
        if BACKEND in copy.attributes:  # weights are prepared on the CPU that compiles
            del copy.attributes[BACKEND]
    functions.update_type(prepare)
    functions.annotate(prepare, "res", [{functions.NAME: name} for name in names])
    prepare.attributes[HOISTED] = ir.UnitAttr.get()
    for x, name in zip(wanted, names, strict=True):
        assert x.value is not None
        with ir.InsertionPoint(x.value.owner), x.value.owner.location:
            x.value.replace_all_uses_with(create("pd.parameter", x.type, parameter_name=name))
    erase_dead_ops(functions.body(main))


def run_hoisted(module: ir.Operation, weights: Weights) -> Weights:
    """Runs the hoisted functions with NumPy, and gives all the weights by name."""
    known = dict(weights)
    for function in hoisted_in(module):  # each may use the results of those before it
        names = functions.names(function, "res")
        known.update(zip(names, _evaluate(function, known), strict=True))
    return weights_named_in(module, known)


def _evaluate(function: ir.Operation, weights: Weights) -> list[np.ndarray | None]:
    """Computes a hoisted function's results, by an analysis that knows every tensor's elements.

    So sizes that are read from tensors become numbers too.
    """
    analysis = Analysis()
    *operations, end = (view.operation for view in functions.body(function).operations)
    last_user = {
        value: operation for operation in (*operations, end) for value in operation.operands
    }
    for operation in operations:
        analysis.visit(operation)
        if (op := analysis.ops.get(operation)) is None:
            analysis[operation.result].data = weight_of(operation, weights)
        elif op.results and _lacks_data(op.out) and not any(map(_lacks_data, op.tensors)):
            with errors_at(operation):
                array = op.definition.rules.compute(op, lambda x: x.data)
            op.out.data = array.astype(op.out.dtype.numpy, copy=False)
        for value in operation.operands:
            if last_user[value] == operation and isinstance(x := analysis[value], Tensor):
                x.data = None  # frees it
    return [analysis[value].constant for value in end.operands]


def _lacks_data(fact: Tensor | Size) -> bool:
    return isinstance(fact, Tensor) and fact.data is None
