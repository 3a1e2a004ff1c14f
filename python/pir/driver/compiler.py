"""`pir.compile`."""

import dataclasses
import gc
import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from mlir import ir

from pir import _collector_paused
from pir.contract import aliasing
from pir.contract.backends import Backend
from pir.contract.targets import extended_target, needed_target
from pir.driver import cache, resuming, units, variants
from pir.driver.updating import mark_updates
from pir.errors import Error, check
from pir.frontend.program import Program, check_program
from pir.graph.dist.attributes import RANKS
from pir.graph.dist.graph import is_sharded
from pir.graph.dist.partitioning import partition
from pir.graph.dist.weights import weights_of_rank
from pir.graph.passes.final_squeezes import SQUEEZED
from pir.graph.passes.hoisting import Weights
from pir.graph.passes.narrowing.options import check_precision, check_storage
from pir.graph.passes.specialization import specialize
from pir.ir import functions
from pir.ir.context import session
from pir.ir.pass_options import format_options
from pir.ir.passes import INLINING, run_pipeline
from pir.kernel.core import abi
from pir.kernel.cpu import linking, machine_code
from pir.kernel.cpu.backend import CpuBackend
from pir.kernel.cuda.backend import CudaBackend
from pir.runtime import Model, mpi, pirx
from pir.runtime.artifact import Artifact, Input, Launch, Output
from pir.runtime.host import usable_cores
from pir.runtime.weights import place

PHASES = ("fusing", "lowering", "scheduling", "generating code")
OnPhase = Callable[[str, ir.Module], None]  # called as each phase begins


@dataclasses.dataclass(frozen=True)
class _Choices:
    """All that the code depends on, beside the program."""

    backend: Backend
    optimize: bool
    winograd: bool
    precision: str
    weights: str
    check_accuracy: bool

    def __post_init__(self) -> None:
        if self.check_accuracy and not self.optimize:
            raise Error("the plain path has no fusions whose accuracy could be checked")
        check_narrowing(self.precision, self.weights, self.backend.name)

    @property
    def is_narrow(self) -> bool:
        return (self.precision, self.weights) != ("float32", "float32")

    def cinn_pipeline(self) -> str:
        flags = {
            name: bool(getattr(self, name)) for name in ("optimize", "winograd", "check_accuracy")
        }
        target = {"backend": self.backend.name, "cpu": self.backend.cpu.name}
        narrow = {"precision": self.precision, "weights": self.weights}
        return f"cinn-pipeline{format_options(flags | target | narrow)}"


def compile(
    program: Program,
    target: str = "cpu",
    threads: int | None = None,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    updates: Mapping[str, str] | None = None,
    optimize: bool = True,
    winograd: bool = True,
    precision: str = "float32",
    weights: str = "float32",
    check_accuracy: bool = False,
    memory_limit: int | None = None,
    timeout: float | None = None,
    seed: int | None = None,
) -> Model:
    """Compiles a program once, for every size that its inputs may have.

    `target` is "cpu", for this machine, "cpu:<LLVM CPU name>", several as in
    "cpu:x86-64-v3,x86-64-v4,aarch64", or "cuda", "cuda:sm_89,sm_120" or "cuda:emulate";
    those for GPUs may end in "+tf32". `shapes` fixes sizes of inputs; None leaves one open.
    `optimize=False` takes the plain path: no fusion, vectors or threads.
    `updates` maps inputs to the outputs that a call writes into them, and does not return.
    `winograd=False` computes every sum directly, so that an input only affects its own terms.
    `precision` is the arithmetic of products: "float32", "bfloat16", and "int8" on CPUs or
    "float16" on GPUs. `weights` only narrows their storage, to "bfloat16", "int8" or "int4".
    With `check_accuracy`, a call fails at the first fusion that differs from the plain path.
    `threads`, `memory_limit`, `timeout` and `seed` are as `pir.runtime.Model` describes them.
    """
    artifact = build_artifact(
        program,
        target,
        shapes=shapes,
        updates=updates,
        optimize=optimize,
        winograd=winograd,
        precision=precision,
        weights=weights,
        check_accuracy=check_accuracy,
    )
    return Model(artifact, threads, memory_limit, timeout, seed)


def build_artifact(program: Program, target: str = "cpu", **options: Any) -> Artifact:
    """Of a sharded program, that of this process."""
    return next(build_artifacts(program, target, every_rank=False, **options))


def write_artifacts(
    program: Program, path: str | os.PathLike[str], target: str, **options: Any
) -> Artifact:
    """Writes the file of each rank, and gives what the last one holds."""
    for artifact in build_artifacts(program, target, **options):
        pirx.write_rank(path, artifact)
    return artifact


def build_artifacts(program: Program, target: str = "cpu", **options: Any) -> Iterator[Artifact]:
    """An artifact for each rank, with a variant for each of the target's CPUs."""
    check_program(program)
    by_backend = [_build_ranks(program, each, **options) for each in backends_named(target)]
    return map(variants.joined, zip(*by_backend, strict=True))


def _build_ranks(
    program: Program,
    backend: Backend,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    updates: Mapping[str, str] | None = None,
    optimize: bool = True,
    winograd: bool = True,
    precision: str = "float32",
    weights: str = "float32",
    check_accuracy: bool = False,
    on_phase: OnPhase = lambda phase, module: None,
    reuse: bool = True,
    every_rank: bool = True,
) -> Iterator[Artifact]:
    """An artifact for each rank, all with one library. Without `reuse`, every phase runs."""
    choices = _Choices(backend, optimize, winograd, precision, weights, check_accuracy)
    source, program = program._source, program.clone()
    with session():
        resuming.resume(program, backend.name, check_accuracy)
        run_pipeline(program.module, "pd-expand")  # the cache's key must cover what users' ops mean
        main = functions.main_function(program.module.operation)
        if updates is not None:
            mark_updates(main, updates)
        if not is_sharded(main) and RANKS not in main.attributes:  # a rank sees only its block
            run_pipeline(program.module, "pd-defer-squeezes")
        specialize(main, shapes or {})
        ranks = partition(program.module)
    if ranks and not backend.can_shard:
        raise Error("a sharded program can only be compiled for the CPU")
    is_under_mpi = ranks > 1 and not every_rank
    processes = 1 if is_under_mpi else usable_cores()  # not every MPI survives a fork
    with_weights = None
    for rank in [mpi.join(ranks).rank] if is_under_mpi else range(ranks or 1):
        with session():
            own: Weights = program.weights
            if ranks:
                own = weights_of_rank(program.module.operation, program.weights, rank)
            program.module.operation.write_bytecode(bytecode := io.BytesIO())
        key = cache.key_of(bytecode.getvalue(), own, (choices, rank))
        if not reuse or (artifact := cache.fetch(key)) is None:
            if with_weights is None:
                artifact, with_weights = _build(
                    program.clone(), own, choices, on_phase, reuse, processes
                )
            else:
                artifact = with_weights(own)
            artifact = dataclasses.replace(artifact, rank=rank, ranks=ranks or 1)
            cache.store(key, artifact)
        yield dataclasses.replace(artifact, source=source, metadata=dict(program.metadata))


def check_narrowing(precision: str, weights: str, backend: str | None = None) -> None:
    check_precision(precision, backend)
    check_storage(weights)


def backends_named(target: str) -> list[Backend]:
    kind, colon, cpus = str(target).partition(":")
    if kind.startswith("cuda"):
        return [CudaBackend.named(target)]
    if kind != "cpu":
        raise Error(f"unknown target '{target}'; the targets are cpu, cpu:<LLVM CPU name> and cuda")
    names = cpus.split(",") if colon else ["native"]
    return list(dict.fromkeys(CpuBackend(extended_target(name.strip())) for name in names))


def backend_named(target: str) -> Backend:
    """For what measures or plans, which holds only for one CPU."""
    backend, *others = backends_named(target)
    check(not others, f"samples and plans are for one CPU, but '{target}' names several")
    return backend


def _build(
    program: Program,
    weights: Weights,
    choices: _Choices,
    on_phase: OnPhase,
    reuse: bool,
    processes: int,
) -> tuple[Artifact, Callable[[Weights], Artifact]]:
    """Also gives a function that joins the same code with other weights."""
    module, backend, optimize = program.module, choices.backend, choices.optimize
    with session(), _collector_paused():
        on_phase("fusing", module)
        _fuse(module, choices)
        target = needed_target(module.operation, backend.cpu)
        options = f"optimize={int(optimize)} cpu={target.name}"
        main = functions.main_function(module.operation)
        (inputs, outputs), updates = _signature(main), aliasing.updates(main)
        with_hoisted = program.clone().module
        resuming.keep_only(module, main)
        on_phase("lowering", module)
        run_pipeline(module, "cinn-to-linalg", "cse")
        on_phase("scheduling", module)
        if optimize:
            run_pipeline(module, "host-tie-buffers")  # while the kernels are still in the module
        device = backend.take_kernels(module)
        units.name_by_content(module.operation, target, optimize)
        with units.compiling(module.operation, target, optimize, reuse, processes) as kernel_code:
            gc.collect(0)  # the garbage of the passes, now that this delays nobody else
            on_phase("generating code", module)
            run_pipeline(module, f"linalg-to-llvm-pipeline{{{options}}}")
            host_code = machine_code.emit_object(module.operation, target)
            tables = module.operation.attributes
            prepare = partial(_prepare, with_hoisted, [name.value for name in tables[abi.WEIGHTS]])
            prepared = prepare(weights)  # while other processes compile kernels
            object_files = [host_code, *kernel_code()]
        checks = tuple(message.value for message in tables[abi.CHECKS])
        labels = [[name.value for name in label] for label in tables[abi.LAUNCHES]]
    images = device.images()
    code = Artifact(
        library=linking.link(object_files, target.machine),
        inputs=inputs,
        outputs=tuple(output for i, output in enumerate(outputs) if i not in updates),
        weights=(*prepared, *images),
        checks=checks,
        launches=tuple(Launch(kernel, tuple(layers)) for kernel, *layers in labels),
        cpu=target.public_name,
        machine=target.machine,
        cpu_features=(*target.features, *target.extensions),
        metadata={},
        gpu=device.gpu,
        updated=tuple(inputs[position].name for position in updates.values()),
    )
    return code, lambda others: dataclasses.replace(code, weights=(*prepare(others), *images))


def _prepare(module: ir.Module, names: Sequence[str], weights: Weights) -> tuple[np.ndarray, ...]:
    """The weights that the code reads, as it reads them. `module` has the hoisted functions."""
    prepared = resuming.prepare_weights(module, weights, build_artifact)
    return place([_stored(prepared[name]) for name in names])


def _fuse(module: ir.Module, choices: _Choices) -> None:
    """A program that was saved with its fusions keeps them, since its user may have edited them."""
    ops = {op.name for op in functions.nested_operations(module.operation)}
    if "cinn.fusion" in ops:
        check(not choices.is_narrow, "the program has been fused, so its precision is settled")
        checking = ["accuracy-check"] if choices.check_accuracy else []
        passes = [*checking, "pd-to-cinn", "cinn-widen-sums"]
    else:
        passes = [choices.cinn_pipeline()]
    run_pipeline(module, *INLINING, *passes, "cinn-thread-keys")


def _stored(weight: np.ndarray | None) -> np.ndarray:
    if weight is None:
        return np.empty(0, np.uint8)
    return weight.view(np.uint16) if weight.dtype.name == "bfloat16" else weight


def _signature(main: ir.Operation) -> tuple[tuple[Input, ...], tuple[Output, ...]]:
    def dtype(type: ir.Type, notes: Mapping[str, Any]) -> str:
        if not isinstance(type, ir.RankedTensorType):
            raise Error(f"inputs and outputs must be ranked tensors, not {type}")
        return functions.dtype_of(type, notes).name

    types = main.attributes["function_type"].value
    names = functions.names(main, "arg")
    if len(set(names)) < len(names):
        raise Error(f"two inputs have one name: {names}")
    kinds = map(dtype, types.inputs, functions.annotations(main, "arg"))
    inputs = map(Input, names, kinds, functions.argument_shapes(main))
    notes = functions.annotations(main, "res")
    outputs = (
        Output(name, dtype(type, note), type.rank, tuple(note.get(SQUEEZED, ())))
        for name, type, note in zip(functions.names(main, "res"), types.results, notes, strict=True)
    )
    return tuple(inputs), tuple(outputs)
