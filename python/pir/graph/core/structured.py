"""Building linalg on tensors, for the lowering rules of primitives.

Rules say where they read with symbolic indices. An index that an affine map can hold becomes one.
"""

from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from pir import symbolic
from pir.graph.core.tensor import Tensor
from pir.ir import scalar
from pir.ir.dtypes import DType
from pir.ir.indices import index_of, loops
from pir.ir.memo import parse_attribute, per_context
from pir.ir.scalar import Scalar, create
from pir.ir.types import tensor_type
from pir.symbolic import Call, Size


def signless(tensor: Tensor) -> ir.RankedTensorType:
    return tensor_type(tensor.shape, tensor.dtype.signless_type)


def dynamic_sizes(shape: Sequence[Size]) -> list[ir.Value]:
    return [index_of(size).value for size in shape if not isinstance(size, int)]


def empty(shape: Sequence[Size], dtype: DType) -> ir.Value:
    return create("tensor.empty", tensor_type(shape, dtype.signless_type), dynamic_sizes(shape))


def extract(tensor: Tensor, index: Sequence[Size | Scalar]) -> Scalar:
    positions = [(i if isinstance(i, Scalar) else index_of(i)).value for i in index]
    element = create("tensor.extract", tensor.dtype.signless_type, [tensor.value, *positions])
    return Scalar(element, tensor.dtype)


def fail_unless(condition: Scalar, message: str) -> None:
    """Fails the call unless the condition holds.

    The kernel still runs to its end, so the code after this must be safe when the condition fails.
    """
    ir.Operation.create("cf.assert", [], [condition.value], {"msg": ir.StringAttr.get(message)})


def generate(
    out: Tensor, body: Callable[..., Scalar], *reads: tuple[Tensor, Sequence[Size]]
) -> ir.Value:
    """A parallel `linalg.generic` over `loops(out.rank)`.

    Each read is a tensor and an index in terms of those loops. `body` gets the elements that they
    select, and returns the result's element.
    """
    init = empty(out.shape, out.dtype)
    return _generic(out, init, out.rank, loops(out.rank), reads, lambda *xs: body(*xs[:-1]))


def accumulate(
    out: Tensor,
    identity: float,
    loop_count: int,
    written: Sequence[Size],
    body: Callable[..., Scalar],
    *reads: tuple[Tensor, Sequence[Size]],
) -> ir.Value:
    """A `linalg.generic` that reduces over the loops which the result's index, `written`, lacks.

    `body` gets the elements of the reads, and then the running value.
    """
    init = generate(out, lambda: scalar.constant(identity, out.dtype))
    if any(tensor.size == 0 for tensor, _ in reads):
        return init
    return _generic(out, init, loop_count, written, reads, body)


def view(out: Tensor, x: Tensor, index: Sequence[Size]) -> ir.Value:
    """out[loops] = x[index]."""
    extents = dict(zip(loops(out.rank), out.shape, strict=True))
    # linalg takes a loop's extent from any operand that it indexes directly.
    if all(extents.get(i) == size or i == 0 for i, size in zip(index, x.shape, strict=True)):
        return generate(out, lambda element: element, (x, index))
    return generate(out, lambda: extract(x, index))


def _generic(
    out: Tensor,
    init: ir.Value,
    loop_count: int,
    written: Sequence[Size],
    reads: Sequence[tuple[Tensor, Sequence[Size]]],
    body: Callable[..., Scalar],
) -> ir.Value:
    maps = [_affine_map(loop_count, tuple(index)) for index in (*(i for _, i in reads), written)]
    parallel, reduction = (
        parse_attribute(f"#linalg.iterator_type<{kind}>") for kind in ("parallel", "reduction")
    )
    attributes = {
        "indexing_maps": ir.ArrayAttr.get(maps),
        "iterator_types": ir.ArrayAttr.get(
            [parallel if loop in written else reduction for loop in loops(loop_count)]
        ),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(reads), 1]),
    }
    operands: list[Any] = [*(tensor.value for tensor, _ in reads), init]
    op = ir.Operation.create("linalg.generic", [init.type], operands, attributes, regions=1)
    kinds = [*(tensor.dtype for tensor, _ in reads), out.dtype]
    block = op.regions[0].blocks.append(*(dtype.signless_type for dtype in kinds))
    with ir.InsertionPoint(block):
        result = body(*map(Scalar, block.arguments, kinds))
        ir.Operation.create("linalg.yield", [], [result.value])
    return op.result


@per_context
def _affine_map(loop_count: int, index: tuple[Size, ...]) -> ir.Attribute:
    def of_atom(atom: Any) -> ir.AffineExpr:
        if isinstance(atom, Call):
            return ir.AffineExpr.get_floor_div(*map(affine, atom.operands))
        return ir.AffineExpr.get_dim(atom.origin.position)

    def affine(size: Size) -> Any:
        return symbolic.evaluate(size, of_atom, ir.AffineExpr.get_constant)

    return ir.AffineMapAttr.get(ir.AffineMap.get(loop_count, 0, list(map(affine, index))))
