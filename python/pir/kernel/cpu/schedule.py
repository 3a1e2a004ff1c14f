"""The tuned way to compile a kernel: tiled, vectorised and threaded."""

import logging

from mlir import ir

from pir.contract import signature as kernel_signature
from pir.contract.backends import PLAIN, backend_of
from pir.contract.targets import Target, extended_target, stated_target, target_named
from pir.contract.verifier import cpu_kernels
from pir.ir import functions, statistics
from pir.ir.locations import with_place
from pir.ir.passes import module_pass
from pir.kernel.core import abi
from pir.kernel.core.graph import Unschedulable
from pir.kernel.core.reading import disagreement, read_kernel, read_sizes
from pir.kernel.cpu import maps, stage_plan, stages
from pir.kernel.cpu.launch import Launcher

log = logging.getLogger("pir.schedule")


@module_pass
def cpu_schedule(module: ir.Operation, *, cpu: str = "") -> None:
    """Turns kernels in linalg into tiled vector loops for the thread pool. Others stay.

    Without `cpu`, each kernel is scheduled for the target that it states, or else for this machine.
    """
    checks, asked = abi.Table(module, abi.CHECKS), extended_target(cpu) if cpu else None
    for kernel in cpu_kernels(module):
        if backend_of(kernel) != PLAIN and kernel_signature.OPAQUE not in kernel.attributes:
            target = asked or stated_target(kernel) or target_named("native")
            _check_packing(kernel, target)
            _schedule(kernel, target, checks)
    checks.save()


def _check_packing(kernel: ir.Operation, target: Target) -> None:
    """Panels of any width give right answers, but only the target's own fill its registers."""
    stated = stated_target(kernel) or target
    is_served = stated.cpu == target.cpu and set(stated.extensions) <= set(target.extensions)
    if not is_served and kernel_signature.packed_inputs(kernel):
        text = (
            f"has weights that were packed for {stated.name}, so it may run several times slower "
            f"on {target.name}; run --cinn-pipeline with cpu={target.name} on the original model"
        )
        _warn(kernel, text)


def _schedule(function: ir.Operation, target: Target, checks: abi.Table) -> None:
    sizes, specialized = read_sizes(function)
    try:
        kernel = read_kernel(function, sizes)
        plan = stage_plan.plan(kernel)
    except Unschedulable as reason:
        statistics.count("num-plain", "Number of kernels left to the plain path")
        return _warn(function, f"takes the slow, plain path because of {reason}")
    statistics.count("num-scheduled", "Number of kernels scheduled")
    with abi.launcher(function) as entry:
        launcher = Launcher(entry, kernel, sizes, target, checks)
        if plan:
            stages.schedule(launcher, plan)
        elif specialized == sizes:
            maps.schedule(launcher)
        else:  # beside the general version, one specialised for sizes that do not broadcast
            gap = disagreement(sizes, specialized)
            with launcher.code.if_nonnegative(gap - 1):
                maps.schedule(launcher)
            launcher.kernel = read_kernel(function, specialized)
            with launcher.code.if_nonnegative(-gap):
                maps.schedule(launcher)


def _warn(kernel: ir.Operation, text: str) -> None:
    log.warning(with_place(kernel.location, f"@{functions.symbol_name(kernel)} {text}"))
