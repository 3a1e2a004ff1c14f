"""The places inside a kernel where a tensor goes through memory rather than being recomputed.

A boundary is a `bufferization.alloc_tensor` that copies its operand. It changes no value, and
upstream's passes neither fuse across it nor fold it away, so the decision outlives them.
"""

import enum

from mlir import ir

from pir.ir.scalar import create

COPY = "bufferization.alloc_tensor"
BOUNDARY = "pir.boundary"


class Boundary(enum.StrEnum):
    # The result of a stage, for a strip of rows. A contraction's epilogue, which runs on its
    # register tile, is all that lies between it and the next such boundaries or the results.
    STAGE = "stage"
    ROW = "row"  # one row of a costly value that several loops read, as a softmax's exponentials


def create_copy(value: ir.Value, **attributes: ir.Attribute) -> ir.Value:
    segments = ir.DenseI32ArrayAttr.get([0, 1, 0])
    return create(COPY, value.type, [value], operandSegmentSizes=segments, **attributes)


def create_boundary(value: ir.Value, boundary: Boundary) -> ir.Value:
    return create_copy(value, **{BOUNDARY: ir.StringAttr.get(boundary.value)})


def boundary_of(operation: ir.Operation) -> Boundary | None:
    stated = operation.attributes.get(BOUNDARY)
    return None if stated is None else Boundary(stated.value)
