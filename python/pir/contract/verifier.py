"""Checks that a kernel states its contract properly. Kernels may have been written by hand."""

import math

from mlir import ir

from pir.contract import aliasing, signature
from pir.contract.backends import GPU, backend_of
from pir.contract.boundaries import BOUNDARY, COPY, Boundary
from pir.contract.signature import INTERLEAVE, KERNEL, LIKELY_EQUAL, OPERATIONS, PANEL_WIDTH
from pir.contract.targets import stated_target
from pir.errors import Error, check
from pir.ir import functions
from pir.ir.locations import errors_at


def cpu_kernels(module: ir.Operation) -> list[ir.Operation]:
    """The kernels that are still in linalg, verified. One for another backend is an error."""
    found = [function for function in functions.defined_in(module) if KERNEL in function.attributes]
    for kernel in found:
        with errors_at(kernel):
            verify_signature(kernel)
            if backend_of(kernel) == GPU:
                name = functions.symbol_name(kernel)
                raise Error(f"@{name} was selected for the gpu; run --cuda-schedule first")
        _verify_boundaries(kernel)
    return found


def verify_signature(kernel: ir.Operation) -> None:
    """Also serves the declaration that a scheduled kernel leaves."""
    arguments = signature.annotated(kernel, "arg")
    sizes = [notes for type, notes in arguments if isinstance(type, ir.IndexType)]
    work = kernel.attributes.get(OPERATIONS)
    check(work is None or isinstance(work, ir.StringAttr), f"needs a string as {OPERATIONS}")
    check(len(kernel.regions[0].blocks) <= 1, "needs a kernel of one block")
    stated_target(kernel)
    tensors = arguments[: len(arguments) - len(sizes)] + signature.annotated(kernel, "res")
    for type, notes in tensors:
        _verify_tensor(type, notes)
    aliasing.verify_ties(kernel)
    for notes in sizes:
        position = getattr(notes[LIKELY_EQUAL], "value", None) if LIKELY_EQUAL in notes else 0
        check(position in range(len(sizes)), f"needs the position of a size as {LIKELY_EQUAL}")


def _verify_tensor(type: ir.Type, notes: dict[str, ir.Attribute]) -> None:
    check(
        isinstance(type, ir.RankedTensorType),
        "needs a kernel that takes tensors, then sizes, and gives tensors",
    )
    shape = notes.get(functions.SHAPE, functions.shape_attribute(type.shape))
    if not functions.fits_type(shape, type.shape):
        raise Error(f"needs a {functions.SHAPE} that fits the kernel's {type}")
    if PANEL_WIDTH in notes:
        factors = [notes[name] for name in (PANEL_WIDTH, INTERLEAVE) if name in notes]
        are_counts = all(isinstance(each, ir.IntegerAttr) and each.value > 0 for each in factors)
        is_panels = are_counts and type.has_static_shape and type.rank > len(factors)
        if not is_panels or math.prod(each.value for each in factors) != type.shape[-1]:
            raise Error(f"needs a {PANEL_WIDTH} that is the last size of static panels, not {type}")


def _verify_boundaries(kernel: ir.Operation) -> None:
    for view in functions.body(kernel).operations:
        if (stated := view.attributes.get(BOUNDARY)) is not None:
            with errors_at(view.operation):
                is_copy = view.operation.name == COPY and view.copy is not None
                check(is_copy, f"cannot be a {BOUNDARY}; only a {COPY} that copies can")
                if getattr(stated, "value", None) not in list(Boundary):
                    raise Error(
                        f"has the unknown {BOUNDARY} {stated}; there are {' and '.join(Boundary)}"
                    )
