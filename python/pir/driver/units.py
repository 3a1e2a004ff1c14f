"""Compiles each of a module's CPU kernels on its own, in parallel, and caches it by its content."""

import hashlib
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from mlir import ir

from pir.contract.targets import Target
from pir.contract.verifier import cpu_kernels
from pir.driver import cache, workers
from pir.driver.pipelines import conversion_passes, launcher_passes
from pir.ir import functions
from pir.ir.memo import per_context
from pir.ir.passes import pass_manager
from pir.kernel.core import abi
from pir.kernel.cpu import machine_code, plain, schedule

_KERNELS_PER_HELPER = 6  # fewer are not worth a process


@dataclass(frozen=True)
class _Compiled:
    object_file: bytes
    log: list[logging.LogRecord]  # held back, since a helper's handlers would not reach the user


def name_by_content(module: ir.Operation, target: Target, optimize: bool) -> None:
    """Gives each CPU kernel a symbol that is the same wherever its code would be the same."""
    checks = abi.Table(module, abi.CHECKS)
    for kernel in cpu_kernels(module):
        name = functions.symbol_name(kernel)
        text = kernel.get_asm(use_local_scope=True, assume_verified=True).replace(f"@{name}", "", 1)
        if "dense_resource" in text:  # whose elements only the bytecode has
            kernel.write_bytecode(bytecode := io.BytesIO())
            text += hashlib.sha256(bytecode.getvalue()).hexdigest()
        inner = functions.nested_operations(kernel) if "cf.assert" in text else ()
        # The code refers to a message by its position in the module's table.
        messages = [checks.position(op.attributes["msg"]) for op in inner if op.name == "cf.assert"]
        digest = hashlib.sha256(repr((text, messages, target.name, optimize)).encode()).hexdigest()
        work = name.rstrip("0123456789_")
        kernel.attributes[abi.SYMBOL] = ir.StringAttr.get(f"{work}_{digest[:24]}")
    checks.save()


@contextmanager
def compiling(
    module: ir.Operation, target: Target, optimize: bool, reuse: bool, processes: int
) -> Iterator[Callable[[], list[bytes]]]:
    """Takes the named kernels out of the module, and gives a function that waits for their code."""
    units = _take_units(module)
    found = {symbol: cache.fetch_kernel(symbol) if reuse else None for symbol in units}
    missing = [symbol for symbol, object_file in found.items() if object_file is None]
    jobs = [partial(_compile, units[symbol], target, optimize) for symbol in missing]

    def object_files() -> list[bytes]:
        compiled = dict(zip(missing, finish(), strict=True))
        for each in compiled.values():
            for record in each.log:
                schedule.log.handle(record)
        cache.store_kernels(
            {symbol: each.object_file for symbol, each in compiled.items() if not _warned(each)}
        )
        return [found[symbol] or compiled[symbol].object_file for symbol in units]

    with workers.started(jobs, min(processes - 1, len(jobs) // _KERNELS_PER_HELPER)) as finish:
        yield object_files


def _take_units(module: ir.Operation) -> dict[str, ir.Module]:
    """A module for each symbol. The host function is left with declarations."""
    units = {}
    for kernel in [each for each in functions.defined_in(module) if abi.SYMBOL in each.attributes]:
        symbol = kernel.attributes[abi.SYMBOL].value
        with ir.InsertionPoint(kernel):
            abi.declare_kernel(kernel)
            if symbol not in units:
                abi.declare_launcher(kernel)
        units[symbol] = unit = ir.Module.create()
        unit.operation.attributes[abi.CHECKS] = module.attributes[abi.CHECKS]
        unit.body.append(kernel)
    return units


def _compile(unit: ir.Module, target: Target, optimize: bool) -> _Compiled:
    log: list[logging.LogRecord] = []

    def hold_back(record: logging.LogRecord) -> bool:
        log.append(record)
        return False

    schedule.log.addFilter(hold_back)
    try:
        _manager(*launcher_passes(optimize, target.name)).run(unit.operation)
    finally:
        schedule.log.removeFilter(hold_back)
    has_tensors = any(plain.BODY_IN_LINALG in op.attributes for op in unit.body.operations)
    _manager(*conversion_passes(optimize, has_tensors)).run(unit.operation)
    return _Compiled(machine_code.emit_object(unit.operation, target), log)


# A pass manager gathers its patterns on its first run, which takes longer than a small kernel.
_manager = per_context(pass_manager)


def _warned(compiled: _Compiled) -> bool:
    """Such a kernel stays out of the cache, so that each program that has it gets the warning."""
    return any(record.levelno >= logging.WARNING for record in compiled.log)
