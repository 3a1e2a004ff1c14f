"""One run of the host function: serves its requests, and records them."""

import ctypes
import enum
import math
from collections.abc import Sequence

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES
from pir.runtime.gpu.device import Device
from pir.runtime.gpu.dlpack import Borrowed
from pir.runtime.gpu.driver import Copy, Launch, Memory
from pir.runtime.gpu.recording import DeviceOutput, Recording, Upload
from pir.runtime.gpu.requests import VECTOR_BYTES


class Call:
    """Each `Request` has a method of its name, which takes its words."""

    def __init__(
        self,
        device: Device,
        inputs: Sequence[np.ndarray | Borrowed],
        recording: Recording,
        is_timed: bool,
    ) -> None:
        self._device, self._driver, self._arena = device, device.driver, device.arena
        self._inputs, self.recording, self._is_timed = inputs, recording, is_timed
        self._stays_on_gpu = any(isinstance(each, Borrowed) for each in inputs)
        self.blocks: dict[int, Memory] = {}  # from the pool, by address
        self._host_inputs: list[np.ndarray] = []  # copies of those on the GPU
        self._uploading: list[np.ndarray] = []  # which must live until the next wait
        self._label = -1

    def serve(self, request: enum.IntEnum, label: int, words: list[int]) -> int | None:
        self._label = label
        try:
            return getattr(self, f"_{request.name.lower()}")(*words)
        except Error as error:
            raise type(error)(f"{error}{self._device.artifact.place(label)}") from None

    def add_host_output(self, index: int, array: np.ndarray) -> None:
        if self._stays_on_gpu:
            address = self._take(array.nbytes)
            self._upload(address, array.ctypes.data, array.nbytes)
            self.recording.outputs[index] = DeviceOutput(address, array.shape)
        else:
            self.recording.outputs[index] = array

    def _input(self, index: int) -> int:
        given = self._inputs[index]
        if isinstance(given, Borrowed) and given.address % VECTOR_BYTES == 0:
            return given.address
        self._arena.pin(address := self._arena.allocate(given.nbytes))
        if isinstance(given, Borrowed):
            self._copy(address, given.address, given.nbytes)
        else:
            self._driver.upload(address, given.ctypes.data, given.nbytes)
            self.recording.staged[index] = address
        return address

    def _host_input(self, index: int) -> int:
        self.recording.is_repeatable = False
        if isinstance(given := self._inputs[index], Borrowed):
            self._host_inputs.append(copy := np.empty(given.nbytes, np.uint8))
            self._driver.download(copy.ctypes.data, given.address, given.nbytes)
            return copy.ctypes.data
        return given.ctypes.data

    def _weight(self, index: int) -> int:
        return self._device.weights[index]

    def _allocate(self, element_bytes: int, is_output: int, *shape: int) -> int:
        for axis, size in enumerate(shape):
            if size < 0:
                raise Error(f"these inputs give a tensor the negative size {size} on axis {axis}")
        if element_bytes * math.prod(filter(None, shape)) >= 2**63:
            raise Error("these inputs give a tensor that is too large: its size overflows 64 bits")
        size = element_bytes * math.prod(shape)
        return self._take(size) if is_output and self._stays_on_gpu else self._arena.allocate(size)

    def _retain(self, address: int) -> None:
        self._arena.retain(address)

    def _release(self, address: int) -> None:
        self._arena.release(address)

    def _upload(self, to: int, source: int, size: int) -> None:
        if not size:
            return
        self._uploading.append(data := np.empty(size, np.uint8))
        ctypes.memmove(data.ctypes.data, source, size)
        self._driver.upload(to, data.ctypes.data, size)
        self.recording.add(Upload(to, data))

    def _download(self, to: int, source: int, size: int) -> None:
        self.recording.is_repeatable = False
        self._driver.download(to, source, size)
        self._uploading.clear()
        if self.recording.can_fail:
            self._device.raise_failure()

    def _launch(self, kernel: int, blocks: int, *arguments: int) -> None:
        if blocks > 0:
            self.recording.can_fail |= self._device.kernels[kernel].can_fail
            self._run(Launch(kernel, blocks, (self._device.failure, self._label, *arguments)))
            if self._is_timed:
                self._driver.wait()

    def _output(self, index: int, address: int, *shape: int) -> None:
        """One that stays on the GPU must have a block of the pool to itself."""
        outputs = self.recording.outputs
        taken = {each.address for each in outputs.values() if isinstance(each, DeviceOutput)}
        if self._stays_on_gpu and (address not in self.blocks or address in taken):
            size = math.prod(shape) * DTYPES[self._device.artifact.results[index].dtype].itemsize
            source, address = address, self._take(size)
            self._copy(address, source, size)
        self._arena.retain(address)
        outputs[index] = DeviceOutput(address, shape)

    def _take(self, size: int) -> int:
        block = self._device.pool.take(size)
        self.blocks[block.address], self.recording.blocks[block.address] = block, block.size
        return block.address

    def _copy(self, to: int, source: int, size: int) -> None:
        if size:
            self._run(Copy(to, source, size))

    def _run(self, step: Copy | Launch) -> None:
        self._driver.run(step)
        self.recording.add(step)
