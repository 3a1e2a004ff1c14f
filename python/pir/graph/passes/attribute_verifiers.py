"""The verifiers of the attributes that `ir` and `contract` define, and that users may write."""

from mlir import ir

from pir.contract.aliasing import UPDATES
from pir.contract.backends import BACKEND, ON_CPU, backend_of
from pir.errors import Error, check
from pir.graph.core.discardable import Holder, declare
from pir.ir import dtypes, functions


def _verify_shape(shape: ir.ArrayAttr, holder: Holder) -> None:
    if holder.of == "res":  # only a kernel's is read, and passes refine the types of the others
        return
    type = holder.type
    is_ranked = isinstance(type, ir.ShapedType) and type.has_rank
    if not (is_ranked and functions.fits_type(shape, type.shape)):
        raise Error(f"has {functions.SHAPE} = {shape}, which does not fit the type {type}")


def _verify_dtype(name: ir.StringAttr, holder: Holder) -> None:
    is_known = any(name.value == dtype.name for dtype in dtypes.ALL)
    check(is_known, f"has {functions.DTYPE} = {name}, which is no dtype")


def _verify_on_cpu(entries: ir.ArrayAttr, holder: Holder) -> None:
    def is_entry(entry: ir.Attribute) -> bool:
        items = list(entry) if isinstance(entry, ir.ArrayAttr) else []
        return len(items) >= 2 and all(isinstance(item, ir.StringAttr) for item in items)

    check(all(map(is_entry, entries)), f"needs an op's name and a reason in each entry of {ON_CPU}")


def _verify_backend(name: ir.StringAttr, holder: Holder) -> None:
    backend_of(holder.operation)  # which refuses an unknown one


declare(functions.NAME, ir.StringAttr, ("arg", "res"))
declare(functions.HOISTED, ir.UnitAttr)
declare(functions.SHAPE, ir.ArrayAttr, ("arg", "res"), _verify_shape)
declare(functions.DTYPE, ir.StringAttr, ("op", "arg", "res"), _verify_dtype)
declare(UPDATES, ir.StringAttr, ("res",))
declare(BACKEND, ir.StringAttr, verify=_verify_backend)
declare(ON_CPU, ir.ArrayAttr, verify=_verify_on_cpu)
