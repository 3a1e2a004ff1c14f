"""The tuned way to compile a kernel: tiled, vectorised and threaded."""

import logging

from mlir import ir

from pir.contract import signature as kernel_signature
from pir.contract.backends import PLAIN, backend_of
from pir.contract.targets import PACKED_FOR, Target, target_named
from pir.ir import functions
from pir.ir.locations import with_place
from pir.ir.passes import module_pass
from pir.kernel.core import abi
from pir.kernel.core.graph import Unschedulable
from pir.kernel.core.reading import disagreement, read_kernel, read_sizes
from pir.kernel.cpu import maps, stage_plan, stages
from pir.kernel.cpu.launch import Launcher

log = logging.getLogger("pir.schedule")


@module_pass
def cpu_schedule(module: ir.Operation, *, cpu: str = "native") -> None:
    """Turns kernels in linalg into tiled vector loops for the thread pool. Others stay."""
    checks, target = abi.Table(module, abi.CHECKS), target_named(cpu)
    _check_packing(module, target)
    for kernel in kernel_signature.cpu_kernels(module):
        if backend_of(kernel) != PLAIN:
            _schedule(kernel, target, checks)
    checks.save()


def _check_packing(module: ir.Operation, target: Target) -> None:
    """Panels of any width give right answers, but only the target's own fill its registers."""
    for function in functions.defined_in(module):
        family = getattr(function.attributes.get(PACKED_FOR), "value", target.cpu)
        if family != target.cpu:
            log.warning(
                f"the weights were packed for {family}, so products may run several times slower "
                f"on {target.cpu}; run --cinn-pipeline with cpu={target.cpu} on the original model"
            )


def _schedule(function: ir.Operation, target: Target, checks: abi.Table) -> None:
    sizes, specialized = read_sizes(function)
    try:
        kernel = read_kernel(function, sizes)
    except Unschedulable as reason:  # as is meant for opaque primitives
        return log.debug(_refusal(function, reason))
    try:
        plan = stage_plan.plan(kernel)
    except Unschedulable as reason:  # `cinn-fuse` should have made no such kernel
        return log.warning(_refusal(function, reason))
    with abi.launcher(function) as entry:
        launcher = Launcher(entry, kernel, sizes, target, checks)
        if plan:
            stages.schedule(launcher, plan)
        elif specialized == sizes:
            maps.schedule(launcher)
        else:  # beside the general version, one specialised for sizes that do not broadcast
            gap = disagreement(sizes, specialized)
            with launcher.code.only_if(gap - 1):
                maps.schedule(launcher)
            launcher.kernel = read_kernel(function, specialized)
            with launcher.code.only_if(-gap):
                maps.schedule(launcher)


def _refusal(function: ir.Operation, reason: Unschedulable) -> str:
    text = f"@{functions.symbol_name(function)} takes the slow, plain path because of {reason}"
    return with_place(function.location, text)
