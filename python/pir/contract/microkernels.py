"""The instructions that multiply narrow numbers, as rows of a table.

Each adds, to every 32-bit lane of an accumulator, the products of a few neighbouring steps of the
depth. Weights are therefore packed with that many steps side by side, which is their interleave.
"""

from dataclasses import dataclass, replace

from pir.ir.dtypes import DType, bfloat16, float32, int8, int16, int32, uint8


@dataclass(frozen=True)
class Microkernel:
    intrinsic: str  # LLVM's
    machine: str
    vector_bytes: int
    activations: DType
    weights: DType  # in memory. The instruction takes them as wide as the activations
    speedup: float  # over float32 on the same CPU, in the inner loop
    feature: str = ""  # that it needs, as /proc/cpuinfo calls it
    llvm_feature: str = ""  # the same as LLVM calls it, if the family does not always have it
    accumulates: bool = True  # or else an add must follow, which takes a spare register
    panels: tuple[int, ...] = ()  # how many vectors wide a tile may be, if not as for float32
    accumulators: int | None = None  # that a tile may fill, if fewer than for float32
    # An intrinsic that comes first, and adds products of bytes in pairs. It saturates at 16 bits,
    # so it only suits weights whose pairs are small.
    pairs: str = ""

    @property
    def accumulator(self) -> DType:
        return float32 if self.activations.is_float else int32

    @property
    def interleave(self) -> int:
        return self.accumulator.bytes // self.activations.bytes

    @property
    def precision(self) -> str:
        return self.weights.name

    def takes(self, activations: str, weights: str, accumulator: DType, small_pairs: bool) -> bool:
        own = self.activations.name, self.weights.name, self.accumulator
        return own == (activations, weights, accumulator) and (small_pairs or not self.pairs)


_X86, _ARM = "x86_64", "aarch64"

_AVX512 = Microkernel(
    "x86.avx512.pmaddw.d.512", _X86, 64, int16, int8, 1, "avx512bw", accumulates=False
)
_AVX2 = Microkernel(
    "x86.avx2.pmadd.wd", _X86, 32, int16, int8, 1.6, "avx2", accumulates=False, panels=(2, 1)
)

# The best one first.
MICROKERNELS = (
    Microkernel("x86.avx512.vpdpbusd.512", _X86, 64, uint8, int8, 4, "avx512_vnni", "avx512vnni"),
    Microkernel("x86.avx512.vpdpbusd.256", _X86, 32, uint8, int8, 4, "avx_vnni", "avxvnni"),
    Microkernel("aarch64.neon.sdot", _ARM, 16, int8, int8, 4, "asimddp", "dotprod"),
    replace(_AVX512, activations=uint8, speedup=1.33, pairs="x86.avx512.pmaddubs.w.512"),
    _AVX512,
    replace(_AVX2, activations=uint8, speedup=2, accumulators=10, pairs="x86.avx2.pmadd.ub.sw"),
    _AVX2,
    Microkernel("x86.sse2.pmadd.wd", _X86, 16, int16, int8, 1.7, accumulates=False),
    Microkernel(
        "x86.avx512bf16.dpbf16ps.512", _X86, 64, bfloat16, bfloat16, 2, "avx512_bf16", "avx512bf16"
    ),
)
