"""Builders for the LLVM dialect: functions, calls, pointers and tables of 64-bit words."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from mlir import ir

from pir.ir import dtypes, functions, scalar
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.memo import parse_attribute, parse_type, per_context
from pir.ir.scalar import Scalar, create

_DYNAMIC_INDEX = -(2**31)  # in `rawConstantIndices`: the index is an operand


Word: TypeAlias = ir.Value | Scalar | int


def pointer_type(space: int = 0) -> ir.Type:
    return parse_type(f"!llvm.ptr<{space}>")


def word_type() -> ir.Type:
    return dtypes.int64.type


def word(thing: Word) -> ir.Value:
    """A pointer, or an integer as an i64."""
    if isinstance(thing, int):
        return scalar.constant(thing, dtypes.int64).value
    return thing.astype(dtypes.int64).value if isinstance(thing, Scalar) else thing


def stored_type(dtype: DType) -> DType:
    """In memory a bool takes a byte."""
    return dtypes.uint8 if dtype is dtypes.bool_ else dtype


def declare_function(name: str, arguments: Sequence[ir.Type], returns: str) -> ir.Operation:
    signature = parse_type(f"!llvm.func<{returns} ({', '.join(map(str, arguments))})>")
    attributes = {"sym_name": ir.StringAttr.get(name), "function_type": ir.TypeAttr.get(signature)}
    return ir.Operation.create("llvm.func", attributes=attributes, regions=1).operation


def hide(function: ir.Operation) -> None:
    """Keeps the symbol inside the shared library."""
    function.attributes["visibility_"] = integer(1)


@contextmanager
def native_function(
    name: str, arguments: Sequence[ir.Type], returns: str = "void", exported: bool = False
) -> Iterator[ir.Operation]:
    """Builds an `llvm.func`. Unless it `returns` something, the return is added."""
    function = declare_function(name, arguments, returns)
    if not exported:
        hide(function)
    function.attributes["no_unwind"] = ir.UnitAttr.get()
    with ir.InsertionPoint(function.regions[0].blocks.append(*arguments)):
        yield function
        if returns == "void":
            ir.Operation.create("llvm.return")


def address_of(name: str, space: int = 0) -> ir.Value:
    symbol = ir.FlatSymbolRefAttr.get(name)
    return create("llvm.mlir.addressof", pointer_type(space), global_name=symbol)


def call(function: ir.Value | str, *arguments: Word, returns: ir.Type | None = None) -> ir.Value:
    """Calls a function by its address or by its name."""
    operands, attributes = list(map(word, arguments)), {}
    if isinstance(function, str):
        attributes["callee"] = ir.FlatSymbolRefAttr.get(function)
    else:
        operands.insert(0, function)
    attributes |= {
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(operands), 0]),
        "op_bundle_sizes": ir.DenseI32ArrayAttr.get([]),
    }
    op = ir.Operation.create("llvm.call", [returns] if returns else [], operands, attributes)
    return op.result if returns else None


def advance(pointer: ir.Value, count: Scalar | int, dtype: DType = dtypes.int64) -> ir.Value:
    """The address so many elements on. A vector of counts gives a vector of addresses."""
    if isinstance(count, int) and count == 0:
        return pointer
    inline = isinstance(count, int) and abs(count) < 2**28
    lanes = None if isinstance(count, int) else count.lanes
    return create(
        "llvm.getelementptr",
        ir.VectorType.get([lanes], pointer.type) if lanes else pointer.type,
        [pointer] if inline else [pointer, word(count)],
        **_step_attributes(count if isinstance(count, int) and inline else _DYNAMIC_INDEX, dtype),
    )


@per_context
def _step_attributes(count: int, dtype: DType) -> dict[str, ir.Attribute]:
    return {
        "rawConstantIndices": ir.DenseI32ArrayAttr.get([count]),
        "elem_type": ir.TypeAttr.get(stored_type(dtype).signless_type),
    }


def load_word(table: ir.Value, position: int) -> Scalar:
    return Scalar(create("llvm.load", word_type(), [advance(table, position)]), dtypes.int64)


def load_pointer(table: ir.Value, position: int) -> ir.Value:
    return create("llvm.load", pointer_type(), [advance(table, position)])


def store_words(table: ir.Value, words: Sequence[Word]) -> ir.Value:
    for position, each in enumerate(words):
        ir.Operation.create("llvm.store", [], [word(each), advance(table, position)])
    return table


def stack_array(function: ir.Operation, count: int, dtype: DType = dtypes.int64) -> ir.Value:
    with ir.InsertionPoint.at_block_begin(functions.body(function)):
        element = ir.TypeAttr.get(stored_type(dtype).signless_type)
        operands = [word(max(count, 1))]
        return create(
            "llvm.alloca", pointer_type(), operands, elem_type=element, alignment=integer(64)
        )


def constant_data(function: ir.Operation, elements: np.ndarray, space: int = 0) -> ir.Value:
    """The address of a global that holds the elements."""
    data = np.frombuffer(elements.tobytes() or b"\0", np.int8)
    name = f"{functions.symbol_name(function)}_data_{hashlib.sha256(data.data).hexdigest()[:16]}"
    if name not in ir.SymbolTable(function.parent):
        attributes = {
            "sym_name": ir.StringAttr.get(name),
            "global_type": ir.TypeAttr.get(parse_type(f"!llvm.array<{data.size} x i8>")),
            "value": ir.DenseElementsAttr.get(data),
            "constant": ir.UnitAttr.get(),
            "linkage": parse_attribute("#llvm.linkage<private>"),
            "alignment": integer(64),
            "addr_space": ir.IntegerAttr.get(dtypes.int32.type, space),
        }
        before = ir.InsertionPoint(function)
        ir.Operation.create("llvm.mlir.global", attributes=attributes, regions=1, ip=before)
    return address_of(name, space)


def intrinsic(name: str, type: ir.Type, *operands: ir.Value) -> ir.Value:
    return create(
        "llvm.call_intrinsic",
        type,
        operands,
        intrin=ir.StringAttr.get(f"llvm.{name}"),
        operandSegmentSizes=ir.DenseI32ArrayAttr.get([len(operands), 0]),
        op_bundle_sizes=ir.DenseI32ArrayAttr.get([]),
    )
