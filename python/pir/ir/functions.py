"""Functions: the ops in their bodies, and the names of their inputs, sizes and outputs.

An argument called `of` is "arg" or "res", as in MLIR's `arg_attrs` and `res_attrs`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir
from mlir.dialects import func

from pir.errors import Error
from pir.ir import dtypes
from pir.ir.attributes import integer
from pir.symbolic import Size

NAME = "pir.name"
DTYPE = "pir.dtype"  # where the type has lost its sign
HOISTED = "pir.hoisted"  # marks a function that makes new weights, which its results name
SHAPE = "pir.shape"  # a number for each static size, a name for each dynamic one


def create_function(name: str, inputs: Sequence[ir.Type], private: bool = False) -> ir.Operation:
    """An empty function. `update_type` gives it the results that it ends up returning."""
    op = func.FuncOp(name, (list(inputs), []), visibility="private" if private else None)
    op.add_entry_block()
    return op.operation


def create_main(
    inputs: Mapping[str, ir.Type], shapes: Sequence[Sequence[int | str]] | None = None
) -> tuple[ir.Module, ir.Operation]:
    """A module with an empty `main`, whose inputs have these names, and perhaps named sizes."""
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        main = create_function("main", list(inputs.values()))
    notes = [{NAME: ir.StringAttr.get(name)} for name in inputs]
    for note, shape in zip(notes, shapes or (), strict=False):
        if not all(isinstance(size, int) for size in shape):
            note[SHAPE] = shape_attribute(shape)
    annotate(main, "arg", notes)
    return module, main


def defined_in(module: ir.Operation) -> list[ir.Operation]:
    """The functions that have a body."""
    operations = (view.operation for view in body(module).operations)
    return [op for op in operations if op.name == "func.func" and len(op.regions[0].blocks)]


def main_function(module: ir.Operation) -> ir.Operation:
    """The function called `main`, or else the only public one that is not hoisted."""
    public = [f for f in defined_in(module) if {"sym_visibility", HOISTED}.isdisjoint(f.attributes)]
    found = [f for f in public if symbol_name(f) == "main"] or public
    if len(found) != 1:
        raise Error(f"expected a function called @main, or only one; found {len(found)}")
    return found[0]


def callee_of(call: ir.Operation) -> ir.Operation | None:
    module = call.parent
    while module is not None and module.name != "builtin.module":
        module = module.parent
    name = call.attributes["callee"].value
    if module is None or name not in (symbols := ir.SymbolTable(module)):
        return None
    return symbols[name].operation


def dtype_of(type: ir.RankedTensorType, notes: Mapping[str, Any]) -> dtypes.DType:
    """Of an argument, a result or a global, with the sign that its `DTYPE` gives back."""
    dtype = dtypes.as_dtype(type.element_type)
    is_unsigned = dtype is dtypes.int8 and getattr(notes.get(DTYPE), "value", None) == "uint8"
    return dtypes.uint8 if is_unsigned else dtype


def module_of(operation: ir.Operation) -> ir.Operation:
    while operation.name != "builtin.module":
        operation = operation.parent
    return operation


def body(operation: ir.Operation | ir.OpView, region: int = 0) -> ir.Block:
    return operation.regions[region].blocks[0]


def blocks_in(operation: ir.Operation) -> list[ir.Block]:
    """The blocks of all its regions."""
    if not len(regions := operation.regions):  # even an empty iterator ends by a slow C++ throw
        return []
    return [block for region in regions for block in region.blocks]


def block_of(value: ir.Value) -> ir.Block:
    return value.owner if isinstance(value, ir.BlockArgument) else value.owner.operation.block


def producer_name(value: ir.Value) -> str | None:
    """None for a block's argument."""
    return value.owner.operation.name if isinstance(value, ir.OpResult) else None


def terminator(block: ir.Block) -> ir.Operation:
    return block.operations[len(block.operations) - 1].operation


def symbol_name(function: ir.Operation) -> str:
    return ir.StringAttr(function.attributes["sym_name"]).value


def update_type(function: ir.Operation) -> None:
    entry = body(function)
    results = [value.type for value in terminator(entry).operands]
    signature = ir.FunctionType.get(entry.arguments.types, results)
    function.attributes["function_type"] = ir.TypeAttr.get(signature)


def add_input(function: ir.Operation, name: str, type: ir.Type) -> ir.Value:
    notes = annotations(function, "arg")
    argument = body(function).add_argument(type, function.location)
    update_type(function)
    annotate(function, "arg", [*notes, {NAME: ir.StringAttr.get(name)}])
    return argument


def annotations(function: ir.Operation, of: str) -> list[dict[str, Any]]:
    """The attributes of each argument or result."""
    if f"{of}_attrs" in function.attributes:
        each = ir.ArrayAttr(function.attributes[f"{of}_attrs"])
        return [{item.name: item.attr for item in ir.DictAttr(attrs)} for attrs in each]
    signature = function.attributes["function_type"].value
    return [{} for _ in (signature.inputs if of == "arg" else signature.results)]


def annotate(function: ir.Operation, of: str, each: Sequence[dict[str, Any]]) -> None:
    """Sets the attributes of each argument or result. Like upstream, it omits an all-empty list."""
    if any(each):
        function.attributes[f"{of}_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(a) for a in each])
    elif f"{of}_attrs" in function.attributes:
        del function.attributes[f"{of}_attrs"]


def names(function: ir.Operation, of: str) -> list[str]:
    found = [attrs.get(NAME) for attrs in annotations(function, of)]
    if not all(name is None or isinstance(name, ir.StringAttr) for name in found):
        raise Error(f"{NAME} must be a string")
    default = "arg" if of == "arg" else "out"
    return [f"{default}{i}" if name is None else name.value for i, name in enumerate(found)]


def set_names(function: ir.Operation, of: str, names: Sequence[str]) -> None:
    annotate(function, of, [{NAME: ir.StringAttr.get(name)} for name in names])


def shape_attribute(shape: Sequence[Size | str]) -> ir.Attribute:
    items = [integer(s) if isinstance(s, int) else ir.StringAttr.get(str(s)) for s in shape]
    return ir.ArrayAttr.get(items)


def argument_shapes(function: ir.Operation) -> list[tuple[int | str, ...]]:
    """Each argument's sizes. A dynamic one that nobody named is called `<input>.<axis>`."""
    shapes = []
    arguments = body(function).arguments
    for value, name, attrs in zip(
        arguments, names(function, "arg"), annotations(function, "arg"), strict=True
    ):
        sizes = value.type.shape if isinstance(value.type, ir.RankedTensorType) else []
        shape = [size if size >= 0 else f"{name}.{axis}" for axis, size in enumerate(sizes)]
        if SHAPE in attrs:
            if not fits_type(attrs[SHAPE], sizes):
                raise Error(f"the {SHAPE} of input '{name}' does not fit its type {value.type}")
            shape = [item.value for item in attrs[SHAPE]]
        shapes.append(tuple(shape))
    return shapes


def fits_type(shape: ir.Attribute, sizes: Sequence[int]) -> bool:
    """Whether a `pir.shape` has a type's static sizes, and a string for each dynamic one."""
    if not isinstance(shape, ir.ArrayAttr) or len(shape) != len(sizes):
        return False
    return all(
        isinstance(item, ir.IntegerAttr) and item.value == size
        if size >= 0
        else isinstance(item, ir.StringAttr)
        for item, size in zip(shape, sizes, strict=True)
    )


def nested_operations(root: ir.Operation) -> list[ir.Operation]:
    """The root and every op in it, inner ones first."""
    if not len(root.regions):
        return [root.operation]
    found: list[ir.Operation] = []

    def collect(operation: ir.Operation) -> ir.WalkResult:
        found.append(operation)
        return ir.WalkResult.ADVANCE

    root.walk(collect, ir.WalkOrder.POST_ORDER)
    return found


def outer_operands(operation: ir.Operation) -> list[ir.Value]:
    """Its operands, and the values from outside that its regions use."""
    found = dict.fromkeys(operation.operands)
    for block in blocks_in(operation):
        inside = set(block.arguments)
        for view in block.operations:
            found |= dict.fromkeys(v for v in outer_operands(view.operation) if v not in inside)
            inside.update(view.operation.results)
    return list(found)
