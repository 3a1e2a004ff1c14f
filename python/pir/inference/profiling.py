"""What `Config.enable_profile` prints."""

import sys
import weakref
from collections.abc import Sequence

import numpy as np

from pir.runtime import Model

_MOST_KERNELS = 20


class Profiler:
    """Prints its report when it is dropped, or when the process ends, as Paddle's does."""

    def __init__(self, name: str) -> None:
        self._name, self._runs, self._seconds = name, 0, 0.0
        self._paragraphs: dict[str, str] = {}
        weakref.finalize(self, _print, self._paragraphs)

    def count_run(self, seconds: float) -> None:
        self._runs += 1
        self._seconds += seconds
        total = f"{self._seconds * 1e3:.3f} ms"
        self._paragraphs["runs"] = f"Profile of {self._name}: {total} (runs: {self._runs})"

    def time_kernels(self, model: Model, inputs: Sequence[np.ndarray]) -> None:
        """Makes one more call. The report has the kernels of the last such call."""
        launches = sorted(model.profile(*inputs).launches, key=lambda launch: -launch.seconds)
        lines = [f"The slowest kernels on the largest inputs, {[x.shape for x in inputs]}:"]
        for launch in launches[:_MOST_KERNELS]:
            layers = ", ".join(launch.layers)
            lines.append(f"{launch.seconds * 1e3:10.3f} ms  {launch.kernel}  {layers:.100}")
        self._paragraphs["kernels"] = "\n".join(lines)


def _print(paragraphs: dict[str, str]) -> None:
    for paragraph in paragraphs.values():
        print(paragraph, file=sys.stderr)
