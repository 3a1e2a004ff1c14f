"""From kernels in linalg to `gpu.func`s, and the launchers that start them."""

from functools import partial

from mlir import ir

from pir.contract import backends
from pir.contract import signature as kernel_signature
from pir.contract.backends import BACKEND, GPU, USES_GPU, backend_of
from pir.contract.verifier import verify_signature
from pir.errors import Error
from pir.ir import functions
from pir.ir.locations import errors_at
from pir.ir.passes import module_pass
from pir.kernel.core import abi, llvm_ops
from pir.kernel.core.code import Code
from pir.kernel.core.graph import Kernel, Reduce, Reshape, Unschedulable, WinogradFilter
from pir.kernel.core.reading import disagreement, read_kernel, read_sizes
from pir.kernel.cuda import dispatch, parallel_loops
from pir.kernel.cuda.gpu_module import GpuModule, record_kernels
from pir.kernel.cuda.launch import Launcher, require_32_bit_index
from pir.kernel.cuda.parallel_form import check_form, has_parallel_loops, is_loops
from pir.runtime.gpu.requests import VECTOR_BYTES
from pir.symbolic import Size, Sizes, as_atom, product, without_units

# A kernel's parameters may take 512 words. Some stay free for temporaries and for failures.
_MOST_ARGUMENTS = 512 - 64


@module_pass
def cuda_schedule(module: ir.Operation, *, tf32: bool = False) -> None:
    """Turns kernels for the GPU into `gpu.func`s. Those that have no schedule go to the CPU."""
    if USES_GPU in module.attributes:
        raise Error("the module has a gpu.module already")
    module.attributes[USES_GPU] = ir.UnitAttr.get()
    gpu_module, checks = GpuModule(module), abi.Table(module, abi.CHECKS)
    for function in functions.defined_in(module):
        with errors_at(function):
            if kernel_signature.KERNEL not in function.attributes or backend_of(function) != GPU:
                continue
            verify_signature(function)
            try:
                general = _read(function)
            except Unschedulable as cause:
                _leave_to_cpu(function, cause)
                continue
            with abi.launcher(function) as launcher:
                services = abi.Services(launcher, checks)
                if general:
                    _schedule(function, general, gpu_module, services, tf32)
                else:
                    launchers = partial(Launcher, gpu_module, services, Kernel([], []), tf32=tf32)
                    parallel_loops.schedule(function, services, launchers)
    checks.save()
    record_kernels(module)


def _read(function: ir.Operation) -> Kernel | None:
    """None if the kernel is loops already."""
    if is_loops(function):
        check_form(function)
        return None
    sizes, _ = read_sizes(function)
    kernel = read_kernel(function, sizes)
    if any(isinstance(node, WinogradFilter) for node in kernel.nodes):
        raise Unschedulable("a Winograd filter")
    if (words := len(kernel.tensors) + len(sizes)) > _MOST_ARGUMENTS:
        raise Unschedulable(f"{words} arguments")
    return kernel


def _leave_to_cpu(function: ir.Operation, cause: Unschedulable) -> None:
    del function.attributes[BACKEND]
    reason = f"the GPU has no schedule for a kernel with {cause}"
    if is_loops(function) and not has_parallel_loops(function):
        reason = "its steps depend on one another, and the GPU has no kernel for it"
    function.attributes[backends.REASON] = ir.StringAttr.get(reason)


def _schedule(
    function: ir.Operation,
    general: Kernel,
    gpu_module: GpuModule,
    services: abi.Services,
    tf32: bool,
) -> None:
    """Beside the general version, there is one for sizes that agree and rows of whole vectors.

    In that one, the symbol of a row's length counts vectors, which proves accesses aligned.
    """
    sizes, specialized = read_sizes(function)
    code, words = Code(), functions.body(services.function).arguments[1]
    for position, size in enumerate(sizes, len(general.tensors)):
        code.bind(as_atom(size), llvm_ops.load_word(words, position))
    for count in _index_ranges(general):
        require_32_bit_index(services, code, count)

    def version(kernel: Kernel, values: Sizes) -> None:
        bound = {as_atom(size): code.integer(v) for size, v in zip(sizes, values, strict=True)}
        dispatch.schedule(Launcher(gpu_module, services, kernel, bound, tf32), kernel)

    lanes = _vector_lanes(general, sizes, specialized)
    assumed = tuple(size * lanes.get(size, 1) for size in specialized)
    if assumed == sizes:
        return version(general, sizes)
    gap = disagreement(sizes, specialized)
    gap += sum(size % count for size, count in lanes.items())
    with code.if_nonnegative(-gap):
        version(read_kernel(function, assumed), tuple(s // lanes.get(s, 1) for s in sizes))
    with code.if_nonnegative(gap - 1):
        version(general, sizes)


def _vector_lanes(kernel: Kernel, sizes: Sizes, specialized: Sizes) -> dict[Size, int]:
    """The sizes that are the length of some tensor's rows, with the lanes of its vectors."""
    leaders, lanes = dict(zip(sizes, specialized, strict=True)), dict[Size, int]()
    for node in kernel.tensors:
        if node.shape and (length := node.shape[-1]) in leaders and node.dtype.is_float:
            count = VECTOR_BYTES // node.dtype.bytes
            lanes[leaders[length]] = max(lanes.get(leaders[length], 1), count)
    return lanes


def _index_ranges(kernel: Kernel) -> list[Size]:
    """How many values each index and each offset in the kernel runs through."""
    counts = [product(node.shape) for node in kernel.tensors]
    for node in kernel.nodes:
        counts += node.shape
        if isinstance(node, Reduce):
            counts.append(product(node.extents))
        elif isinstance(node, Reshape) and _regroups(node):
            counts.append(product(node.shape))
    return list(dict.fromkeys(counts))


def _regroups(node: Reshape) -> bool:
    return without_units(node.source.shape) != without_units(node.shape)
