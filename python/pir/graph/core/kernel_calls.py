"""Calls of kernels that are in linalg already, among the ops of a graph."""

from collections.abc import Sequence
from typing import Any

from mlir import ir

from pir.contract import signature as kernel_signature
from pir.contract.verifier import verify_signature
from pir.graph.core.tensor import Tensor
from pir.ir import functions
from pir.symbolic import Expr


def called_kernel(call: ir.Operation) -> ir.Operation | None:
    callee = functions.callee_of(call)
    return callee if callee is not None and kernel_signature.KERNEL in callee.attributes else None


def hides_graph_ops(call: ir.Operation) -> bool:
    """Whether the callee has a body that is no kernel's."""
    callee = functions.callee_of(call)
    return bool(callee and len(callee.regions[0].blocks)) and not called_kernel(call)


def keep_outlined(kernel: ir.Operation) -> None:
    """Keeps `--inline` from dissolving the kernel."""
    kernel.attributes["no_inline"] = ir.UnitAttr.get()


def results_of(call: ir.Operation, kernel: ir.Operation, operands: Sequence[Any]) -> list[Tensor]:
    """With the sizes that the kernel's signature gives, but no more static than their types."""
    verify_signature(kernel)
    sizes = tuple(each for each in operands if not isinstance(each, Tensor))
    return [
        Tensor.arriving(
            value,
            [
                stated if stated >= 0 else size if isinstance(size, Expr) else None
                for stated, size in zip(value.type.shape, x.shape, strict=True)
            ],
        )
        for value, x in zip(
            call.results, kernel_signature.tensors(kernel, "res", sizes), strict=True
        )
    ]
