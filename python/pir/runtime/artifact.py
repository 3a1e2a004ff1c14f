"""What the compiler hands to the runtime."""

from dataclasses import dataclass, field

import numpy as np

PTX = "ptx"

_NUMPY_NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
# The array type of each element type. NumPy lacks bfloat16, so its bits travel as in Paddle.
DTYPES: dict[str, np.dtype] = {name: np.dtype(name) for name in _NUMPY_NAMES}
DTYPES["bfloat16"] = DTYPES["uint16"]


@dataclass(frozen=True)
class Input:
    """A string in `shape` names a dynamic size. Equal names must get equal sizes."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]


# The last input of a model that draws random numbers. The runtime gives it, not the caller.
RANDOM_KEY = Input("pir.random_key", "int64", ())


@dataclass(frozen=True)
class Output:
    name: str
    dtype: str
    rank: int
    squeezed: tuple[int, ...] = ()  # axes that a call drops if their size turns out to be 1


@dataclass(frozen=True)
class Launch:
    """A place that starts a kernel, and the layers that the kernel computes."""

    kernel: str
    layers: tuple[str, ...]


@dataclass(frozen=True)
class GpuKernel:
    name: str
    threads: int  # in a block
    shared_bytes: int
    can_fail: bool


@dataclass(frozen=True)
class OnCpu:
    """An op that a model for the GPU leaves to the CPU."""

    op: str
    layers: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Gpu:
    """The last weights are the `images` of the kernels. Without any, the library emulates them."""

    kernels: tuple[GpuKernel, ...]
    images: tuple[str, ...]  # architectures, and `PTX`
    on_cpu: tuple[OnCpu, ...]


@dataclass(frozen=True)
class Repacked:
    """The matrix of a stored weight, cut into other panels."""

    source: int
    panels: int
    width: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant:
    """The code for one kind of CPU. `native/abi.h` says how it refers to the tables here."""

    library: bytes = field(repr=False)
    checks: tuple[str, ...]  # messages, in which {0} and {1} stand for the two values
    launches: tuple[Launch, ...]
    machine: str  # as `platform.machine()`
    cpu_features: tuple[str, ...]  # as in /proc/cpuinfo
    cpu: str = ""  # as users name it


@dataclass(frozen=True, eq=False, kw_only=True)
class Fallback(Variant):
    """For CPUs that cannot run the variants before it."""

    weights: tuple[int | Repacked, ...]  # among the artifact's `stored_weights`


@dataclass(frozen=True, eq=False, kw_only=True)
class Artifact(Variant):
    """A compiled model, which is also the best of its variants."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    weights: tuple[np.ndarray, ...] = field(repr=False)
    metadata: dict[str, str]
    fallbacks: tuple[Fallback, ...] = ()
    fallback_weights: tuple[np.ndarray, ...] = field(default=(), repr=False)  # which only they need
    # Of a sharded program: whose blocks `weights` holds, and how many processes run it.
    rank: int = 0
    ranks: int = 1
    gpu: Gpu | None = None
    updated: tuple[str, ...] = ()  # the inputs that a call writes into
    source: str = ""  # the fingerprint of the files that the program was loaded from

    @property
    def variants(self) -> tuple[Variant, ...]:
        return self, *self.fallbacks

    @property
    def stored_weights(self) -> tuple[np.ndarray, ...]:
        return self.weights + self.fallback_weights

    @property
    def draws(self) -> bool:
        return self.inputs[-1:] == (RANDOM_KEY,)

    @property
    def callers_inputs(self) -> tuple[Input, ...]:
        return self.inputs[:-1] if self.draws else self.inputs
