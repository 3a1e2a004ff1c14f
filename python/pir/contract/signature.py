"""How a kernel function describes itself.

It takes tensors, then sizes. `pir.shape` gives each tensor's shape in terms of the sizes, which
are called s0, s1, ... That is all a scheduler needs to know about the callers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mlir import ir

from pir import symbolic
from pir.contract.backends import GPU, backend_of
from pir.errors import Error, check
from pir.ir import dtypes, functions
from pir.ir.attributes import integer
from pir.ir.locations import errors_at
from pir.ir.types import TensorSpec
from pir.symbolic import Size, Sizes

KERNEL = "pir.kernel"
OPERATIONS = "pir.operations"  # how much arithmetic the kernel stands for
SIGNED = "pir.signed"  # on a size that may be negative
# On a size that equals the one at this position unless it broadcasts. Schedules specialise on it.
LIKELY_EQUAL = "pir.usually"


@dataclass(frozen=True)
class SizeArgument:
    signed: bool
    likely_equal: int | None


def cpu_kernels(module: ir.Operation) -> list[ir.Operation]:
    """Those that are still in linalg. One for another backend is an error."""
    found = [function for function in functions.defined_in(module) if KERNEL in function.attributes]
    for kernel in found:
        with errors_at(kernel):
            verify(kernel)
            if backend_of(kernel) == GPU:
                name = functions.symbol_name(kernel)
                raise Error(f"@{name} was selected for the gpu; run --cuda-schedule first")
    return found


def verify(kernel: ir.Operation) -> None:
    """Kernels may have been written by hand."""
    arguments = _annotated(kernel, "arg")
    sizes = [notes for type, notes in arguments if isinstance(type, ir.IndexType)]
    work = kernel.attributes.get(OPERATIONS)
    check(work is None or isinstance(work, ir.StringAttr), f"needs a string as {OPERATIONS}")
    check(len(kernel.regions[0].blocks) <= 1, "needs a kernel of one block")
    for type, notes in arguments[: len(arguments) - len(sizes)] + _annotated(kernel, "res"):
        check(
            isinstance(type, ir.RankedTensorType),
            "needs a kernel that takes tensors, then sizes, and gives tensors",
        )
        shape = notes.get(functions.SHAPE, functions.shape_attribute(type.shape))
        if not functions.fits_type(shape, type.shape):
            raise Error(f"needs a {functions.SHAPE} that fits the kernel's {type}")
    for notes in sizes:
        position = getattr(notes[LIKELY_EQUAL], "value", None) if LIKELY_EQUAL in notes else 0
        check(position in range(len(sizes)), f"needs the position of a size as {LIKELY_EQUAL}")


def write(
    kernel: ir.Operation,
    inputs: Sequence[TensorSpec],
    sizes: Sequence[SizeArgument],
    results: Sequence[TensorSpec],
    operations: Size,
) -> None:
    def shapes(tensors: Sequence[TensorSpec]) -> list[dict[str, ir.Attribute]]:
        return [
            {functions.SHAPE: functions.shape_attribute(x.shape)}
            if symbolic.symbols_of(*x.shape)
            else {}
            for x in tensors
        ]

    notes = [
        ({SIGNED: ir.UnitAttr.get()} if size.signed else {})
        | ({} if size.likely_equal is None else {LIKELY_EQUAL: integer(size.likely_equal)})
        for size in sizes
    ]
    kernel.attributes[KERNEL] = ir.UnitAttr.get()
    kernel.attributes[OPERATIONS] = ir.StringAttr.get(str(operations))
    functions.update_type(kernel)
    functions.annotate(kernel, "arg", shapes(inputs) + notes)
    functions.annotate(kernel, "res", shapes(results))


def operations(kernel: ir.Operation, sizes: Sizes) -> Size:
    stated = kernel.attributes.get(OPERATIONS)
    return 0 if stated is None else symbolic.parse(stated.value, sizes)


def size_arguments(kernel: ir.Operation) -> list[SizeArgument]:
    return [
        SizeArgument(SIGNED in notes, notes[LIKELY_EQUAL].value if LIKELY_EQUAL in notes else None)
        for type, notes in _annotated(kernel, "arg")
        if isinstance(type, ir.IndexType)
    ]


def tensors(kernel: ir.Operation, of: str, sizes: Sizes) -> list[TensorSpec]:
    """The tensor arguments ("arg") or results ("res"), given the sizes."""

    def shape(type: ir.RankedTensorType, notes: Mapping[str, ir.Attribute]) -> list[Size]:
        items = [item.value for item in notes.get(functions.SHAPE, ())] or type.shape
        return [symbolic.parse(item, sizes) if isinstance(item, str) else item for item in items]

    return [
        TensorSpec(tuple(shape(type, notes)), dtypes.as_dtype(type.element_type))
        for type, notes in _annotated(kernel, of)
        if isinstance(type, ir.RankedTensorType)
    ]


def _annotated(kernel: ir.Operation, of: str) -> list[tuple[ir.Type, dict[str, ir.Attribute]]]:
    signature = kernel.attributes["function_type"].value
    types = signature.inputs if of == "arg" else signature.results
    return list(zip(types, functions.annotations(kernel, of), strict=True))
