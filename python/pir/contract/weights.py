"""How a module names its weights once it has left `cinn`, so that it can still be compiled.

In linalg, a weight is an `ml_program.global`. In the LLVM dialect, each entry point keeps the
attributes of those globals, and of the host function that it was made from.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from mlir import ir

from pir.contract.host import WEIGHT_PREFIX
from pir.errors import Error
from pir.ir import dtypes, functions
from pir.ir.attributes import is_resource

BLOCK_OF = "dist.weight"  # on one rank's block: the weight that it is cut from
MESH = "dist.mesh"  # on an `scf.if` that only these ranks enter, and on what tells them so
HOST_FUNCTION, GLOBALS = "pir.host_function", "pir.globals"  # on an entry point

GLOBAL, LOAD = "ml_program.global", "ml_program.global_load_const"
_INHERENT = ("sym_name", "sym_visibility", "type", "value", functions.DTYPE)


@dataclass(frozen=True)
class Declaration:
    name: str
    type: ir.RankedTensorType  # with its sign
    notes: dict[str, ir.Attribute]  # the other attributes of its `pd.parameter`

    @classmethod
    def read(cls, attributes: Mapping[str, ir.Attribute]) -> "Declaration":
        name, type = (getattr(attributes.get(key), "value", None) for key in ("sym_name", "type"))
        if not isinstance(name, str) or type is None or not getattr(type, "has_static_shape", 0):
            raise Error("a weight needs a name, and a tensor type with static sizes")
        notes = {key: value for key, value in attributes.items() if key not in _INHERENT}
        signed = ir.RankedTensorType.get(type.shape, functions.dtype_of(type, attributes).type)
        return cls(name.removeprefix(WEIGHT_PREFIX), signed, notes)


def sign_note(dtype: dtypes.DType) -> dict[str, ir.Attribute]:
    """What a global needs beside its signless type."""
    return {} if dtype is not dtypes.uint8 else {functions.DTYPE: ir.StringAttr.get(dtype.name)}


def is_external(declaration: ir.Operation) -> bool:
    """Whether the elements of a global stay outside the IR."""
    value = declaration.attributes.get("value")
    return not isinstance(value, ir.DenseElementsAttr) and not is_resource(value)


def declared_in(module: ir.Operation) -> list[Declaration]:
    found = [each for entry in entry_points(module) for each in loaded_by(entry)]
    for operation in (view.operation for view in functions.body(module).operations):
        if operation.name == GLOBAL and is_external(operation):
            found.append(Declaration.read(dict(operation.attributes.items())))
    return found


def entry_points(module: ir.Operation) -> list[ir.Operation]:
    operations = (view.operation for view in functions.body(module).operations)
    return [op for op in operations if op.name == "llvm.func" and HOST_FUNCTION in op.attributes]


def describe(entry: ir.Operation, function: ir.Operation) -> None:
    """Notes on an entry point what its host function takes, loads and gives."""
    symbols = ir.SymbolTable(function.parent)
    loads = (op for op in functions.nested_operations(function) if op.name == LOAD)
    loaded = [
        symbols[name] for name in dict.fromkeys(op.attributes["global"].value for op in loads)
    ]
    entry.attributes[HOST_FUNCTION] = ir.DictAttr.get(dict(function.attributes.items()))
    entry.attributes[GLOBALS] = ir.ArrayAttr.get(
        [
            ir.DictAttr.get(
                {key: value for key, value in each.attributes.items() if key != "value"}
            )
            for each in loaded
        ]
    )


def host_function_of(entry: ir.Operation) -> dict[str, ir.Attribute]:
    found = _as_dict(entry.attributes[HOST_FUNCTION], HOST_FUNCTION)
    if not isinstance(getattr(found.get("function_type"), "value", None), ir.FunctionType):
        raise Error(f"{HOST_FUNCTION} must hold a function_type")
    return found


def loaded_by(entry: ir.Operation) -> list[Declaration]:
    if not isinstance(stated := entry.attributes.get(GLOBALS), ir.ArrayAttr):
        raise Error(f"{GLOBALS} must be an array")
    return [Declaration.read(_as_dict(each, GLOBALS)) for each in stated]


def _as_dict(attribute: ir.Attribute, name: str) -> dict[str, ir.Attribute]:
    if not isinstance(attribute, ir.DictAttr):
        raise Error(f"expected a dictionary in {name}")
    return {item.name: item.attr for item in attribute}
