"""What code generation knows about CPUs."""

import platform
import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cache

from mlir import ir

from pir.contract.microkernels import MICROKERNELS, Microkernel
from pir.errors import Error, check
from pir.ir import functions
from pir.ir.dtypes import DType
from pir.ir.tools import LLVM_TOOLS, run_tool
from pir.runtime.host import cpu_features

TARGET = "pir.target"  # on a function or a kernel: the family of CPUs that it was planned for
PERMUTE = "x86.avx512.permvar.sf.512"  # looks each lane's lowest 4 bits up in a vector of floats

# These extensions are no instructions, so any member of the family can run the code for them (see
# `pairing.py`), but more slowly than its own.
ADDERS = "adders"  # which work beside the multipliers
BROADCASTS = "broadcasts"  # into a register, which take no turn on those adders


@dataclass(frozen=True)
class Target:
    """A family of CPUs. Code for it runs on every member."""

    cpu: str  # as LLVM calls it
    machine: str
    features: tuple[str, ...]  # as /proc/cpuinfo calls them
    vector_bytes: int
    accumulators: int  # the vector registers that a tile may fill
    panels: tuple[int, ...]  # how many vectors wide a tile may be, the best first
    cache_bytes: int  # the smallest second-level cache among the family's common members
    extensions: tuple[str, ...] = ()  # what only some members have, as microkernels' features

    # Tuning constants, which were measured on AVX2. A family overrides those that differ for it.
    in_flight: int = 9  # independent multiply-adds that hide their own latency
    most_rows: int = 12  # of a register tile, each of which needs a pointer
    unroll: int = 4  # steps of a product's innermost loop
    window_accumulators: int = 8  # which leave registers for a row of a depthwise window
    strip_bytes: int = 24 * 1024  # of one stage's results
    prefetch_rows: int = 12  # by which a contraction fetches its activations ahead
    least_task_cycles: int = 6000  # of work that is worth handing to another thread
    bytes_per_cycle: int = 8  # at which the cores together stream weights from memory
    winograd_blocks: tuple[int, int] = 12, 24  # tiles in a block, for few and for many weights
    winograd_cycles: int = 3  # to transform one vector at one point, with its loads and stores
    conversion_cycles: int = 2  # for one pass over a vector that is measured, narrowed or rescaled
    range_cycles: int = 30  # to turn a row's vectors of extremes into its step

    @property
    def name(self) -> str:
        return "+".join((self.cpu, *self.extensions))

    @property
    def family_names(self) -> tuple[str, ...]:
        """The first is for users, to whom LLVM's "generic" would say little."""
        return (self.machine, self.cpu) if self.cpu == "generic" else (self.cpu,)

    @property
    def public_name(self) -> str:
        return "+".join((self.family_names[0], *self.extensions))

    @property
    def microkernels(self) -> list[Microkernel]:
        """The best one first."""
        return [k for k in _of_family(self) if k.feature in ("", *self.features, *self.extensions)]

    @property
    def llvm_features(self) -> str:
        return ",".join(f"+{k.llvm_feature}" for k in self.microkernels if k.llvm_feature)

    @property
    def has_permute(self) -> bool:
        return self.vector_bytes == 64 and "avx512f" in self.features

    @property
    def paired_vectors(self) -> int:
        """How wide a tile of products in pairs is. A wider one loads less, but must broadcast."""
        return 2 if BROADCASTS in self.extensions else 1

    def microkernels_for(self, precision: str) -> list[Microkernel]:
        return [each for each in self.microkernels if each.precision == precision]

    def with_only(self, extensions: Container[str]) -> "Target":
        return replace(
            self, extensions=tuple(each for each in self.extensions if each in extensions)
        )

    def lanes(self, dtype: DType) -> int:
        """Narrow dtypes get as many as float32, which they are mostly computed in."""
        return self.vector_bytes // max(dtype.bytes, 4)

    def tile_height(self, vectors: int) -> int:
        return min(self.accumulators // vectors, self.most_rows)

    def panel_vectors(self, columns: int, dtype: DType) -> int:
        """The width of tile whose last, narrower panel leaves the multipliers least idle."""

        def steps_per_row(vectors: int) -> float:
            height = self.tile_height(vectors)
            whole, rest = divmod(-(-columns // self.lanes(dtype)), vectors)
            steps = whole * max(vectors * height, self.in_flight)
            if rest:
                steps += max(rest * height, self.in_flight)
            return steps / height * (1 + _HANDICAP * self.panels.index(vectors))

        return min(self.panels, key=steps_per_row)

    def line_vectors(self) -> int:
        """How many vectors make a cache line."""
        return max(LINE_BYTES // self.vector_bytes, 1)


_HANDICAP = 0.03  # for each place that a width lies behind the best
LINE_BYTES = 64
_V3 = ("avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe")
_V4 = (*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
_KB = 1024
# Its assembly shows a CPU's widest integer vectors.
_WIDE_ADDITION = (
    "define <64 x i8> @f(<64 x i8> %x) { %y = add <64 x i8> %x, %x\n ret <64 x i8> %y }"
)

# The best one first.
AVX512 = Target("x86-64-v4", "x86_64", _V4, 64, 24, (4, 3, 2, 1), 1024 * _KB)
AVX2 = Target("x86-64-v3", "x86_64", _V3, 32, 12, (2, 3, 1), 512 * _KB)
SSE2 = Target("x86-64", "x86_64", (), 16, 8, (2, 1), 256 * _KB)
NEON = Target("generic", "aarch64", ("asimd",), 16, 20, (4, 2, 1), 512 * _KB)
TARGETS = (AVX512, AVX2, SSE2, NEON)


@cache
def target_named(cpu: str) -> Target:
    """The family of this machine ("native"), or of the CPU that LLVM knows by this name.

    Extensions may follow, as in "x86-64-v4+avx512_vnni".
    """
    if "+" in cpu:
        stem, *extensions = cpu.split("+")
        family = target_named(stem)
        known = [kernel.feature for kernel in _of_family(family) if kernel.llvm_feature]
        known += ADDERS, BROADCASTS
        if unknown := sorted(set(extensions) - set(known)):
            raise Error(f"{stem} has no extension '{unknown[0]}'; it has: {', '.join(known)}")
        return replace(family, extensions=tuple(each for each in known if each in extensions))
    if cpu == "native":
        for target in TARGETS:
            if target.machine == platform.machine() and set(target.features) <= set(cpu_features()):
                return target
        raise Error(f"cannot compile for a {platform.machine()} machine")
    if found := [target for target in TARGETS if cpu in target.family_names]:
        return found[0]
    if (assembly := _probe("x86_64", cpu)) is not None:
        return AVX512 if "zmm" in assembly else AVX2 if "vpaddb\t%ymm" in assembly else SSE2
    if _probe("aarch64", cpu) is not None:
        return NEON
    raise Error(f"LLVM knows no x86-64 or AArch64 CPU called '{cpu}'")


@cache
def extended_target(cpu: str) -> Target:
    """The same, with every extension that this CPU has. A family's own name implies none."""
    target = target_named(cpu)
    if "+" in cpu or any(cpu in each.family_names for each in TARGETS):
        return target
    optional = [kernel for kernel in _of_family(target) if kernel.llvm_feature]
    if cpu == "native":
        found = [kernel for kernel in optional if kernel.feature in cpu_features()]
    else:
        found = [kernel for kernel in optional if _probe(target.machine, cpu, _use_of(kernel))]
    units = _units_of(cpu) if target is AVX512 else ()
    return replace(target, extensions=(*(kernel.feature for kernel in found), *units))


def _units_of(cpu: str) -> tuple[str, ...]:
    if cpu == "native" and "sse4a" in cpu_features():  # which only AMD's CPUs have
        cpu = "znver5" if "avx512_vp2intersect" in cpu_features() else "znver4"
    return {"znver4": (ADDERS,), "znver5": (ADDERS, BROADCASTS)}.get(cpu, ())


def _of_family(target: Target) -> list[Microkernel]:
    wanted = target.machine, target.vector_bytes
    return [each for each in MICROKERNELS if (each.machine, each.vector_bytes) == wanted]


def _use_of(kernel: Microkernel) -> str:
    """LLVM IR that only compiles for a CPU with the instruction."""
    lanes = kernel.vector_bytes // 4
    wide, narrow = ("float", "bfloat") if kernel.weights.is_float else ("i32", "i8")
    sums, parts = f"<{lanes} x {wide}>", f"<{lanes * kernel.interleave} x {narrow}>"
    arguments = f"({sums} %s, {parts} %x, {parts} %y)"
    call = f"%r = call {sums} @llvm.{kernel.intrinsic}{arguments}"
    return f"define {sums} @f{arguments} {{ {call}\n ret {sums} %r }}"


def stated_target(function: ir.Operation) -> Target | None:
    if (stated := function.attributes.get(TARGET)) is None:
        return None
    check(isinstance(stated, ir.StringAttr), f"needs the name of a CPU as {TARGET}")
    return target_named(stated.value)


def needed_target(module: ir.Operation, available: Target) -> Target:
    """`available`, with only the extensions that the module was planned or scheduled for."""
    inner = [view.operation for view in functions.body(module).operations]
    needed = {
        each for stated in filter(None, map(stated_target, inner)) for each in stated.extensions
    }
    scheduled = (
        op for f in inner if f.name == "llvm.func" for op in functions.nested_operations(f)
    )
    called = {op.attributes["intrin"].value for op in scheduled if op.name == "llvm.call_intrinsic"}
    special = [(each.intrinsic, each.machine, each.feature) for each in MICROKERNELS]
    for intrinsic, machine, feature in (*special, (PERMUTE, "x86_64", "avx512f")):
        if f"llvm.{intrinsic}" not in called:
            continue
        has_feature = feature in ("", *available.features, *available.extensions)
        if machine != available.machine or not has_feature:  # LLVM would abort
            raise Error(f"the program was scheduled with {intrinsic}, which {available.name} lacks")
        needed.add(feature)
    return available.with_only(needed)


def set_target(function: ir.Operation, target: Target) -> None:
    function.attributes[TARGET] = ir.StringAttr.get(target.name)


def _probe(machine: str, cpu: str, source: str = _WIDE_ADDITION) -> str | None:
    """The assembly for some LLVM IR, or None if LLVM does not know the CPU or cannot compile it."""
    if not re.fullmatch(r"[\w.-]+", cpu, re.ASCII):
        return None
    command = [str(LLVM_TOOLS / "llc"), f"-mtriple={machine}", f"-mcpu={cpu}"]
    done = run_tool(command, source.encode(), check=False)
    return None if done.returncode or done.stderr else done.stdout.decode()
