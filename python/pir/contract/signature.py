"""How a kernel function describes itself.

It takes tensors, then sizes. `pir.shape` gives each tensor's shape in terms of the sizes, which
are called s0, s1, ... That is all a scheduler needs to know about the callers. The kernel also
states its target (`targets.py`), which of its weights are packed, and its stages (`boundaries.py`).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mlir import ir

from pir import symbolic
from pir.ir import dtypes, functions
from pir.ir.attributes import integer
from pir.ir.types import TensorSpec
from pir.symbolic import Size, Sizes

KERNEL = "pir.kernel"
OPERATIONS = "pir.operations"  # how much arithmetic the kernel stands for
OPAQUE = "pir.opaque"  # on a kernel that is loops already, such as a sort, and has no schedule
PANEL_WIDTH = "pir.panel_width"  # on a weight that is packed as [panels, ..., so many columns]
INTERLEAVE = "pir.interleave"  # beside it, if so many rows lie side by side in each column
SMALL_PAIRS = "pir.small_pairs"  # beside those, if the weights keep that promise of `cinn.matmul`
SIGNED = "pir.signed"  # on a size that may be negative
# On a size that equals the one at this position unless it broadcasts. Schedules specialise on it.
LIKELY_EQUAL = "pir.usually"


@dataclass(frozen=True)
class SizeArgument:
    signed: bool
    likely_equal: int | None


@dataclass(frozen=True)
class Panels:
    width: int
    interleave: int = 1
    small_pairs: bool = False

    def notes(self) -> dict[str, ir.Attribute]:
        interleaved = {INTERLEAVE: integer(self.interleave)} if self.interleave > 1 else {}
        promise = {SMALL_PAIRS: ir.UnitAttr.get()} if self.small_pairs else {}
        return {PANEL_WIDTH: integer(self.width)} | interleaved | promise


def write(
    kernel: ir.Operation,
    inputs: Sequence[TensorSpec],
    sizes: Sequence[SizeArgument],
    results: Sequence[TensorSpec],
    operations: Size,
    packed: Mapping[int, Panels],
) -> None:
    """`packed` has the inputs that are in panels, by position."""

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
    layouts = [x | packed[i].notes() if i in packed else x for i, x in enumerate(shapes(inputs))]
    functions.annotate(kernel, "arg", layouts + notes)
    functions.annotate(kernel, "res", shapes(results))


def operations(kernel: ir.Operation, sizes: Sizes) -> Size:
    stated = kernel.attributes.get(OPERATIONS)
    return 0 if stated is None else symbolic.parse(stated.value, sizes)


def size_arguments(kernel: ir.Operation) -> list[SizeArgument]:
    return [
        SizeArgument(SIGNED in notes, notes[LIKELY_EQUAL].value if LIKELY_EQUAL in notes else None)
        for type, notes in annotated(kernel, "arg")
        if isinstance(type, ir.IndexType)
    ]


def packed_inputs(kernel: ir.Operation) -> dict[int, Panels]:
    """By position."""
    return {
        position: Panels(
            notes[PANEL_WIDTH].value,
            notes[INTERLEAVE].value if INTERLEAVE in notes else 1,
            SMALL_PAIRS in notes,
        )
        for position, notes in enumerate(functions.annotations(kernel, "arg"))
        if PANEL_WIDTH in notes
    }


def tensors(kernel: ir.Operation, of: str, sizes: Sizes) -> list[TensorSpec]:
    """The tensor arguments ("arg") or results ("res"), given the sizes."""

    def shape(type: ir.RankedTensorType, notes: Mapping[str, ir.Attribute]) -> list[Size]:
        items = [item.value for item in notes.get(functions.SHAPE, ())] or type.shape
        return [symbolic.parse(item, sizes) if isinstance(item, str) else item for item in items]

    return [
        TensorSpec(tuple(shape(type, notes)), dtypes.as_dtype(type.element_type))
        for type, notes in annotated(kernel, of)
        if isinstance(type, ir.RankedTensorType)
    ]


def annotated(kernel: ir.Operation, of: str) -> list[tuple[ir.Type, dict[str, ir.Attribute]]]:
    signature = kernel.attributes["function_type"].value
    types = signature.inputs if of == "arg" else signature.results
    return list(zip(types, functions.annotations(kernel, of), strict=True))
