"""Products of bfloat16 or float16, whose sums are float32. This defines those two precisions."""

from mlir import ir

from pir import symbolic
from pir.contract.backends import GPU
from pir.contract.limits import THIN
from pir.graph.cinn.contractions import is_dense
from pir.graph.cinn.primitive import is_on_gpu
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify
from pir.graph.passes.folding import REARRANGING
from pir.graph.passes.narrowing.options import LEAST_DEPTH, check_precision
from pir.graph.passes.parameters import HOISTED
from pir.ir import dtypes
from pir.ir.dtypes import DType, float32
from pir.ir.passes import function_pass
from pir.symbolic import at_most

# A tensor that is cut into queries, keys and values is rounded whole, but not a long cache.
_MOST_PARTS = 8


@function_pass
def cuda_narrow_products(function: ir.Operation, *, precision: str = "float32") -> None:
    """Rounds the operands of the GPU's products to bfloat16 or float16, for its tensor cores."""
    check_precision(precision, GPU)
    if HOISTED in function.attributes or precision == "float32":
        return
    patterns = Patterns(simplify)

    @patterns.on(cinn.matmul, cinn.conv)
    def round_operands(op: Op) -> Tensor | None:
        if not _suits_tensor_cores(op) or common_half(op):
            return None
        return product(op, *(rounded_early(x, dtypes.as_dtype(precision)) for x in op.tensors))

    rewrite_cinn(function, patterns)


def product(op: Op, x: Tensor, y: Tensor) -> Tensor:
    return op.on([x, y], accumulator=float32)


def common_half(op: Op) -> DType | None:
    """The type of 16 bits that both operands were widened from, if there is one."""
    left, right = (cast.x.dtype if (cast := x.made_by(cinn.cast)) else None for x in op.tensors)
    return left if left is right and left in (dtypes.bfloat16, dtypes.float16) else None


def rounded_early(x: Tensor, half: DType) -> Tensor:
    """Casts above the views, so that the kernel which computes x stores it narrow."""
    view = x.made_by(*REARRANGING, cinn.broadcast, cinn.pad)
    if view and (view.definition is not cinn.slice or at_most(view.x.size, _MOST_PARTS * x.size)):
        return view.on([rounded_early(each, half) for each in view.tensors])
    widening = x.made_by(cinn.cast, cinn.dequantize)
    if widening and len(widening.tensors) == 1 and widening.x.dtype is half:
        return widening.x
    return x.astype(half)


def _suits_tensor_cores(op: Op) -> bool:
    if op.operation is None or op.operation.parent.name == "cinn.fusion":
        return False
    x, y = op.tensors
    depth = x.shape[-1] if op.definition is cinn.matmul else symbolic.product(y.shape[:-1])
    columns = y.shape[-1] if is_dense(op) else y.shape[-1] // op.groups
    return (
        is_on_gpu(op)
        and x.dtype is y.dtype is op.out.dtype is float32
        and not at_most(depth, LEAST_DEPTH - 1)
        and not at_most(columns, THIN)
    )
