"""The `pd.parameter` ops of a program, and the arrays that they name."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from mlir import ir

from pir.contract import weights as lowered
from pir.contract.weights import BLOCK_OF, MESH
from pir.errors import Error
from pir.graph.core.tensor import Tensor
from pir.ir import cloning, functions
from pir.ir.functions import HOISTED
from pir.ir.locations import errors_at
from pir.ir.scalar import create

W = TypeVar("W", bound=np.ndarray | None)


def is_parameter(value: ir.Value | None) -> bool:
    return isinstance(value, ir.OpResult) and value.owner.name == "pd.parameter"


def create_parameter(name: str, type: ir.Type, /, **notes: ir.Attribute) -> ir.Value:
    return create("pd.parameter", type, parameter_name=ir.StringAttr.get(name), **notes)


def name_of(parameter: ir.Operation) -> str:
    return parameter.attributes["parameter_name"].value


def parameters_in(root: ir.Operation) -> list[ir.Operation]:
    return [op for op in functions.nested_operations(root) if op.name == "pd.parameter"]


def weights_named_in(module: ir.Operation, weights: Mapping[str, W]) -> dict[str, W]:
    """Checks that each has its stated type, and is there unless the module makes it."""
    made, named = hoisted_names(module), ((name_of(op), op) for op in parameters_in(module))
    return {n: weight_of(op, weights) for n, op in named if n in weights or n not in made}


def weights_to_save(module: ir.Operation, weights: Mapping[str, W]) -> dict[str, W]:
    """Those that the module needs. `compile` checks the ones that are lowered or cut for ranks."""
    unchecked = [(weight.name, weight.notes) for weight in lowered.declared_in(module)]
    found, made = {}, hoisted_names(module)
    for operation in parameters_in(module):
        if not {BLOCK_OF, MESH}.isdisjoint(operation.attributes):
            unchecked.append((name_of(operation), dict(operation.attributes.items())))
        elif (name := name_of(operation)) in weights or name not in made:
            found[name] = weight_of(operation, weights)
    sources = (getattr(notes.get(BLOCK_OF), "value", name) for name, notes in unchecked)
    return found | {name: weights[name] for name in sources if name in weights}


def hoisted_in(module: ir.Operation) -> list[ir.Operation]:
    return [function for function in functions.defined_in(module) if HOISTED in function.attributes]


def hoisted_names(module: ir.Operation) -> set[str]:
    """The weights that the module computes while it is compiled."""
    return {name for function in hoisted_in(module) for name in functions.names(function, "res")}


def inline_hoisted(module: ir.Operation) -> None:
    """Undoes `cinn-hoist-weights`, so that the program again computes from the stored weights."""
    for hoisted in reversed(hoisted_in(module)):  # each may use the results of those before it
        *operations, end = (view.operation for view in functions.body(hoisted).operations)
        made = dict(zip(functions.names(hoisted, "res"), end.operands, strict=True))
        for function in functions.defined_in(module):
            users = [op for op in parameters_in(function) if name_of(op) in made]
            if not users or function == hoisted:
                continue
            copies: dict[ir.Value, ir.Value] = {}
            with ir.InsertionPoint.at_block_begin(functions.body(function)):
                for operation in operations:
                    cloning.clone(operation, copies)
            for user in users:
                _replace_parameter(user, copies[made[name_of(user)]])
        hoisted.erase()


def _replace_parameter(parameter: ir.Operation, value: ir.Value) -> None:
    if value.type != parameter.result.type:
        with ir.InsertionPoint(parameter), parameter.location:
            value = create("tensor.cast", parameter.result.type, [value])
    parameter.result.replace_all_uses_with(value)
    parameter.erase()


def weight_of(parameter: ir.Operation, weights: Mapping[str, W]) -> W:
    name, wanted = name_of(parameter), Tensor.opaque(parameter.result)
    with errors_at(parameter):
        if name not in weights:
            raise Error(f"names the weight '{name}', which the program does not have")
        found = weights[name]
        if found is not None and (found.shape, found.dtype) != (wanted.shape, wanted.dtype.numpy):
            raise Error(f"is {wanted}, but the weight '{name}' is {found.dtype}{list(found.shape)}")
    return found


def merged_parameters(function: ir.Operation) -> dict[str, ir.Value]:
    """Leaves one `pd.parameter` for each weight, outside all branches and loops."""
    entry, found = functions.body(function), dict[str, ir.Value]()
    for operation in parameters_in(function):
        if (first := found.setdefault(name_of(operation), operation.result)) != operation.result:
            operation.result.replace_all_uses_with(first)
            operation.erase()
        elif operation.block != entry:
            operation.move_before(entry.operations[0])
    return found
