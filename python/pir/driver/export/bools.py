"""Stores each bool in a byte, since the memref lowering of our MLIR aborts on a smaller element."""

from mlir import ir

from pir.ir import attributes, dtypes, functions
from pir.ir.scalar import Scalar

_READS = ("tensor.extract", "memref.load")
_WRITES = ("tensor.from_elements", "tensor.insert", "tensor.yield", "linalg.yield", "memref.store")


def store_bools_as_bytes(function: ir.Operation) -> None:
    """Scalars stay bits, so each is converted where it is read from a tensor or written to one."""
    bit, byte = dtypes.bool_.type, dtypes.int8.type
    for operation in functions.nested_operations(function):
        blocks = functions.blocks_in(operation)
        arguments = [value for block in blocks for value in block.arguments]
        for value in (*operation.results, *arguments):
            is_stored = isinstance(value.type, ir.RankedTensorType | ir.MemRefType)
            if is_stored and value.type.element_type == bit:
                value.set_type(type(value.type).get(value.type.shape, byte))
                if operation.name == "arith.constant":
                    bits = attributes.read_elements(operation.attributes["value"])
                    operation.attributes["value"] = attributes.elements(bits.astype("int8"))
            elif value.type == bit and operation.name in _READS:
                _read_as_byte(value, ir.InsertionPoint.after(operation))
            elif value.type == bit and operation.name == "linalg.generic":
                _read_as_byte(value, ir.InsertionPoint.at_block_begin(blocks[0]))
        for position, value in enumerate(operation.operands if operation.name in _WRITES else ()):
            if value.type == bit:
                with ir.InsertionPoint(operation), operation.location:
                    operation.operands[position] = Scalar.of(value).astype(dtypes.int8).value
    functions.update_type(function)


def _read_as_byte(value: ir.Value, place: ir.InsertionPoint) -> None:
    value.set_type(dtypes.int8.type)
    with place, value.location:
        bit = Scalar.of(value).convert("trunci", dtypes.bool_).value
    value.replace_all_uses_except(bit, bit.owner.operation)
