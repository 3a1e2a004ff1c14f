"""A GPU in the host's memory. `native/emulator.cpp` runs its grids."""

import contextlib
import ctypes
import mmap
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_int64, c_void_p

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import GpuKernel
from pir.runtime.binding import declare, library
from pir.runtime.gpu.driver import Copy, Driver, Memory, OutOfMemory, Step, when_dropped

_DLPACK_OTHER = 12  # so that nothing takes its arrays for those of a real GPU
_POISON = 0xFF  # NaN in every float, and -1 in integers

declare("pir_host_emulate", c_char_p, c_void_p, c_void_p, c_int64, c_int64, c_int64)


class Emulator(Driver):
    dlpack_device, dlpack_stream = (_DLPACK_OTHER, 0), None

    def __init__(self, kernels: Sequence[GpuKernel], find: Callable[[str], int]) -> None:
        self._kernels, self._functions = kernels, [find(kernel.name) for kernel in kernels]

    def current(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def allocate(self, size: int) -> Memory:
        try:
            pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        except OSError:
            raise OutOfMemory(f"out of memory: the system refused {size:,} more bytes") from None
        memory = Memory(np.frombuffer(pages, np.uint8).ctypes.data, size)
        when_dropped(memory, pages.close)
        return memory

    def forget(self, address: int, size: int) -> None:
        ctypes.memset(address, _POISON, size)

    def upload(self, to: int, source: int, size: int) -> None:
        ctypes.memmove(to, source, size)

    download = upload

    def run(self, step: Step) -> None:
        if isinstance(step, Copy):
            return self.upload(step.to, step.source, step.size)
        kernel, words = self._kernels[step.kernel], (c_int64 * len(step.arguments))(*step.arguments)
        grid = step.blocks, kernel.threads, kernel.shared_bytes
        if fault := library.pir_host_emulate(self._functions[step.kernel], words, *grid):
            raise Error(f"a fault in the GPU kernel {kernel.name}: {fault.decode()}")

    def make_graph(self, steps: Sequence[Step]) -> Callable[[], None]:
        def replay() -> None:
            for step in steps:
                self.run(step)

        return replay

    def wait(self) -> None:
        pass

    wait_for_all_streams = wait
