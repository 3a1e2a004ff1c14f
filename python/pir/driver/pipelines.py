"""The pass pipelines. Each starts where the one before it ends."""

import pir.graph.dist
import pir.graph.lowering
import pir.graph.raising
import pir.kernel.cpu
import pir.kernel.cuda
import pir.kernel.host  # noqa: F401 (these register the passes)
from pir.contract.backends import CPU
from pir.contract.targets import target_named
from pir.ir.passes import pipeline

SIMPLIFYING = "cse", "cinn-propagate-layout", "cinn-fold-scales"


@pipeline
def dist_pipeline() -> list[str]:
    """From a program with some sharded tensors to the one that each rank runs."""
    return [
        "dist-propagate",
        "dist-insert-reshards",
        "dist-expand-reshards",
        "dist-localize",
        "cse",
    ]


@pipeline
def cinn_pipeline(
    *,
    optimize: bool = True,
    cpu: str = "native",
    check_accuracy: bool = False,
    backend: str = CPU,
    winograd: bool = True,
    precision: str = "float32",
    weights: str = "float32",
) -> list[str]:
    """From `pd` to `cinn`: decomposes, and if optimising also lays out, folds, packs and fuses."""
    select = f"pd-select-kernels{{backend={backend}}}"
    options = f"cpu={cpu} winograd={int(winograd)}"
    storing = f"cinn-narrow-weights{{weights={weights}}}"
    if backend == CPU:
        narrowing = [f"cinn-quantize{{precision={precision} weights={weights} {options}}}", storing]
        preparing = ["cinn-scatter-sums", *narrowing, f"cpu-pack-weights{{{options}}}"]
    else:
        rounding = f"cuda-narrow-products{{precision={precision}}}"
        preparing = narrowing = ["cuda-widen-late", storing, rounding]
    if not optimize:
        is_narrow = (precision, weights) != ("float32", "float32")
        as_tuned = [*SIMPLIFYING, *narrowing] if is_narrow else []  # so that it rounds the same
        return ["upstream-to-cinn", "pd-expand", select, "pd-to-cinn", *as_tuned, "cinn-widen-sums"]
    return [
        "upstream-to-cinn",
        "pd-expand",
        select,
        "pd-to-cinn",
        *SIMPLIFYING,
        *preparing,
        "cse",
        "cinn-hoist-weights",
        "cinn-build-groups",
        f"cinn-fuse{{cache-bytes={target_named(cpu).cache_bytes}}}",
        *(["accuracy-check", "pd-to-cinn", "cinn-widen-sums"] if check_accuracy else []),
        "shape-ops-fallback",
    ]


@pipeline
def linalg_pipeline(
    *,
    optimize: bool = True,
    cpu: str = "native",
    backend: str = CPU,
    winograd: bool = True,
    precision: str = "float32",
    weights: str = "float32",
) -> list[str]:
    """From `pd` to upstream dialects alone: kernels in linalg, and a host function."""
    fusing = cinn_pipeline(
        optimize=optimize,
        cpu=cpu,
        backend=backend,
        winograd=winograd,
        precision=precision,
        weights=weights,
    )
    return [*fusing, "cinn-thread-keys", "cinn-to-linalg", "cse"]


@pipeline
def linalg_to_llvm_pipeline(*, optimize: bool = True, cpu: str = "") -> list[str]:
    """From what `linalg-pipeline` makes to the LLVM dialect."""
    tying = ["host-tie-buffers"] if optimize else []
    return [*tying, *_to_launchers(optimize, cpu), "host-to-llvm", *conversion_passes(optimize)]


def launcher_passes(optimize: bool, cpu: str) -> list[str]:
    """The first half of that, for a module of kernels alone, whose declarations nothing uses."""
    return [*_to_launchers(optimize, cpu), "symbol-dce"]


def _to_launchers(optimize: bool, cpu: str) -> list[str]:
    scheduling = [f"cpu-schedule{{cpu={cpu}}}", "cpu-approximate-math"] if optimize else []
    return [*scheduling, "cpu-bind-buffers"]


def conversion_passes(optimize: bool, has_tensors: bool = True) -> list[str]:
    """From launchers to the LLVM dialect. Only those of the plain path still hold tensors."""

    def for_tensors(*passes: str) -> tuple[str, ...]:
        return passes if has_tensors else ()

    return [
        "arith-expand{include-bf16=true}",  # before folding makes other conversions of these
        *for_tensors("eliminate-empty-tensors", "one-shot-bufferize{allow-unknown-ops}"),
        "canonicalize",
        *(for_tensors("cpu-parallelize") if optimize else ()),
        *for_tensors("cpu-use-services", "convert-linalg-to-loops"),
        "cpu-legalize",
        *for_tensors("expand-strided-metadata", "lower-affine", "arith-expand{include-bf16=true}"),
        "convert-scf-to-cf",
        "convert-vector-to-llvm",
        *for_tensors("finalize-memref-to-llvm"),
        "convert-to-llvm",
        "reconcile-unrealized-casts",
    ]
