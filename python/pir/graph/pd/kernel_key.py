"""Which kernel an op needs, by its YAML entry, and whether there is one."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pir.contract.backends import CPU
from pir.errors import Error
from pir.graph.core.ops import Op, as_list, pd
from pir.graph.core.schema import BACKENDS, Kernel
from pir.graph.core.tensor import Tensor
from pir.graph.pd.layouts import kernel_layout, verify_layout
from pir.ir.dtypes import DType
from pir.ir.functions import DTYPE

T = TypeVar("T")


class KernelKey(NamedTuple):
    backend: str
    layout: str | None  # None if any will do
    dtype: DType | None


@cache
def kernels() -> dict[str, Kernel]:
    """Every kernel, by name. Of the ops that share one, only one lists its dtypes and backends."""
    return {op.schema.kernel.func: op.schema.kernel for op in pd if op.schema.kernel.dtypes}


def _resolve(
    op: Op,
    sources: Sequence[str],
    of_tensor: Callable[[Tensor], T],
    otherwise: Callable[[list[T]], T],
) -> T | None:
    """One part of the key: that of the first source that has it, else that of the tensors.

    A source is a tensor, a list of them, or an attribute, which may be undefined.
    """
    for name in sources:
        first: Any = next(iter(as_list(op.args[name])), None)
        if isinstance(first, Tensor):
            return of_tensor(first)
        if first:
            return first
    return otherwise([of_tensor(x) for x in op.tensors]) if op.tensors else None


def kernel_dtype(op: Op) -> DType | None:
    sources = op.definition.schema.kernel.data_type
    return _resolve(op, sources, lambda x: x.dtype, lambda found: found[-1])


def kernel_key(op: Op, chosen: str, home: Callable[[Tensor], str]) -> KernelKey:
    """`chosen` is the backend being compiled for, and `home` the one on which a tensor lies."""
    kernel = op.definition.schema.kernel

    def otherwise(homes: list[str]) -> str:
        return chosen if kernel.backend else max(homes, key=BACKENDS.index)

    wanted = _resolve(op, kernel.backend, home, otherwise) or chosen
    is_there = wanted == chosen and wanted in kernels()[kernel.func].backends
    return KernelKey(wanted if is_there else CPU, kernel_layout(op), kernel_dtype(op))


def verify_key(op: Op) -> None:
    """Checks the parts of the key that selection, or a user, has written on the op."""
    assert op.operation is not None
    verify_layout(op)
    stated = getattr(op.operation.attributes.get(DTYPE), "value", None)
    if stated is not None and stated != (dtype := str(kernel_dtype(op))):
        raise Error(f"has the {DTYPE} '{stated}', but its arguments select '{dtype}'")


def check_dtype(op: Op) -> None:
    name, dtype = op.definition.schema.kernel.func, kernel_dtype(op)
    dtype = next((x.dtype for x in op.tensors if x.dtype.is_complex), dtype)  # on any operand
    if dtype is not None and dtype.name not in (allowed := kernels()[name].dtypes):
        raise Error(f"has no kernel '{name}' for {dtype}; there is one for {', '.join(allowed)}")
