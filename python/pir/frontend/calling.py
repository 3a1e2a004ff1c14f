"""One program as a part of another."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mlir import ir

from pir.errors import Error, check
from pir.frontend.arguments import as_operand
from pir.frontend.tracer import current_tracer
from pir.frontend.user_lines import at_users_line
from pir.graph.core.inlining import inline
from pir.graph.core.ops import Op, cinn, is_evaluating
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import name_of, parameters_in
from pir.ir import functions
from pir.ir.dtypes import DType
from pir.runtime.nesting import flattened
from pir.symbolic import Size


def call(
    function: ir.Operation,
    weights: Mapping[str, np.ndarray],
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> list[Tensor]:
    """Copies the function's ops and weights into the program that is being traced."""
    check(is_evaluating(), "a program runs once it is compiled: pir.compile(program)(...)")
    tracer, entry = current_tracer("calling a program"), functions.body(function)
    with at_users_line():
        names = functions.names(function, "arg")
        named = flattened(named, names)
        given = dict(zip(names, positional, strict=False)) | dict(named)
        is_whole = len(positional) + len(named) == len(names) and given.keys() == set(names)
        check(is_whole, f"the program takes each of these inputs once: {', '.join(names)}")
        calls = (op for op in functions.nested_operations(function) if op.name == "func.call")
        check(not any(calls), "the program calls other functions; run the pass 'inline' first")
        sizes: dict[str, Size] = {}
        shapes = functions.argument_shapes(function)
        bound = {
            value: fitted(given[name], name, Tensor.opaque(value).dtype, shape, sizes)
            for value, name, shape in zip(entry.arguments, names, shapes, strict=True)
        }
        stored = {name: tracer.add_weight(name, x, may_rename=True) for name, x in weights.items()}
        ops, results = inline(entry, bound)
        if renamed := {old: new for old, new in stored.items() if old != new}:
            _rename_weights(ops, renamed)
        return list(results)


def _rename_weights(ops: Sequence[Op], renamed: Mapping[str, str]) -> None:
    for parameter in (each for op in ops for each in parameters_in(op.operation)):
        if (new := renamed.get(name_of(parameter))) is not None:
            parameter.attributes["parameter_name"] = ir.StringAttr.get(new)


def fitted(
    given: Any, name: str, dtype: DType, shape: Sequence[int | str], sizes: dict[str, Size]
) -> Tensor:
    """Checks an input against its declared shape, and gives it with those sizes.

    `sizes` collects the value of each named size.
    """
    x = as_operand(given, dtype)
    if x is None or (x.dtype, x.rank) != (dtype, len(shape)):
        raise Error(f"input '{name}' must be {dtype}{list(shape)}, not {given!r}")
    needed = [
        s if isinstance(s, int) else sizes.setdefault(s, own)
        for s, own in zip(shape, x.shape, strict=True)
    ]
    for axis, pair in enumerate(zip(x.shape, needed, strict=True)):
        require_equal(*pair, f"axis {axis} of input '{name}' has the size {{0}}, not {{1}}")
    return x if x.shape == tuple(needed) else cinn.slice(x, [0] * x.rank, needed, [1] * x.rank)
