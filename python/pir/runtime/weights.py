"""Keeps a model's weights together in one aligned block, on huge pages."""

import contextlib
import mmap
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pir.errors import Error
from pir.runtime.binding import NativeMemory
from pir.runtime.host import usable_cores

ALIGNMENT = 64
_HUGE_PAGE = 2 << 20
_WORTH_THREADS = 64 << 20  # bytes to copy


class Block(mmap.mmap):
    """A mapping, which holds weights from `start` on."""

    start: int

    @classmethod
    def of_size(cls, size: int) -> "Block":
        """Memory of the process's own, which starts on a huge page."""
        try:
            block = cls(-1, size + _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
        except OSError as error:
            raise Error(f"no memory for {size:,} bytes of weights") from error
        block.start = -np.frombuffer(block, np.uint8).ctypes.data % _HUGE_PAGE
        # A last, partly used huge page would waste memory. Some kernels have none at all.
        with contextlib.suppress(OSError):
            block.madvise(mmap.MADV_HUGEPAGE, block.start, size - size % _HUGE_PAGE)
        return block

    def array(self, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        return np.ndarray(shape, dtype, buffer=self, offset=self.start + offset)


def lay_out(sizes: Iterable[int]) -> tuple[list[int], int]:
    """The offset of each weight, given its bytes, and the bytes that all take."""
    offsets, end = [], 0
    for size in sizes:
        offsets.append(end)
        end += size + -size % ALIGNMENT
    return offsets, end


def place(weights: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Read-only equals of `weights` in a block. Those of a loaded model are in one already."""
    if all(isinstance(x.base, Block | NativeMemory) and not x.flags.writeable for x in weights):
        return tuple(weights)
    offsets, size = lay_out(weight.nbytes for weight in weights)
    block = Block.of_size(size)

    def copy_of(weight: np.ndarray, offset: int) -> np.ndarray:
        copy = block.array(offset, weight.dtype.newbyteorder("="), weight.shape)
        copy[...] = weight
        copy.flags.writeable = False
        return copy

    if size < _WORTH_THREADS:
        return tuple(map(copy_of, weights, offsets))
    with ThreadPoolExecutor(usable_cores()) as pool:
        return tuple(pool.map(copy_of, weights, offsets))
