"""Weights as inputs, which may change between calls."""

from collections.abc import Sequence

from mlir import ir

from pir.errors import Error, check, suggestion
from pir.graph.core.ops import as_list
from pir.graph.passes.parameters import merged_parameters
from pir.ir import functions
from pir.ir.passes import module_pass


@module_pass
def pd_weights_to_inputs(module: ir.Operation, *, names: str = "") -> None:
    """Makes the weights `names=w,b`, or all, inputs of the same names."""
    turn_into_inputs(functions.main_function(module), names.split(",") if names else None)


def turn_into_inputs(function: ir.Operation, names: Sequence[str] | None) -> None:
    parameters, notes = merged_parameters(function), functions.annotations(function, "arg")
    inputs = set(functions.names(function, "arg"))
    for name in dict.fromkeys(parameters if names is None else as_list(names)):
        if name not in parameters:
            raise Error(f"there is no weight '{name}'{suggestion(name, parameters)}")
        check(name not in inputs, f"an input and a weight are both called '{name}'")
        value = parameters[name]
        value.replace_all_uses_with(
            functions.body(function).add_argument(value.type, value.location)
        )
        value.owner.erase()
        notes.append({functions.NAME: ir.StringAttr.get(name)})
    functions.update_type(function)
    functions.annotate(function, "arg", notes)
