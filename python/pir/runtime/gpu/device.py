"""What a model keeps on the GPU from call to call."""

from collections.abc import Callable

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import Artifact
from pir.runtime.gpu.cuda import Cuda
from pir.runtime.gpu.driver import Driver
from pir.runtime.gpu.emulator import Emulator
from pir.runtime.gpu.memory import Arena, Pool, upload_together
from pir.runtime.gpu.requests import FAILURE_CHECK_BITS

_NO_FAILURE = np.zeros(1, np.int64)


class Device:
    def __init__(self, artifact: Artifact, find: Callable[[str], int], memory_limit: int) -> None:
        """`find` gives the address of a symbol in the model's library."""
        assert artifact.gpu is not None
        self.artifact, self.kernels = artifact, artifact.gpu.kernels
        count = len(artifact.weights) - len(artifact.gpu.images)
        images = dict(zip(artifact.gpu.images, artifact.weights[count:], strict=True))
        self.driver: Driver = Cuda(self.kernels, images) if images else Emulator(self.kernels, find)
        with self.driver.current():
            arrays = [_NO_FAILURE, *artifact.weights[:count]]
            self._constants, addresses = upload_together(self.driver, arrays)
        self.failure, *self.weights = addresses
        self._memory_limit = memory_limit
        self.release_memory()

    def release_memory(self) -> None:
        self.arena = Arena(self.driver, self._memory_limit)
        self.pool = Pool(self.driver, len(self.artifact.results))

    def raise_failure(self) -> None:
        """Waits for the kernels, and reports the first that has failed since the last time."""
        report = np.empty_like(_NO_FAILURE)
        self.driver.download(report.ctypes.data, self.failure, report.nbytes)
        if report[0]:
            self.driver.upload(self.failure, _NO_FAILURE.ctypes.data, report.nbytes)
            label, check = divmod(int(report[0]), 1 << FAILURE_CHECK_BITS)
            raise Error(self.artifact.checks[check - 1] + self.artifact.place(label))
