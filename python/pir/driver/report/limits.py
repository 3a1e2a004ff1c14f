"""How near a kernel comes to the machine's limits, where that can be said."""

from collections.abc import Mapping
from dataclasses import dataclass

from pir.driver.report.graph import Row
from pir.runtime.model import LaunchTime

_NOISE = 1.1  # by which a kernel may pass a measured peak, and still count as at it


@dataclass(frozen=True)
class Peaks:
    operations: float  # per second, of a float32 matrix product in the cache
    bandwidths: Mapping[int, float]  # of a pass over memory, by how many bytes it reads and writes

    def bandwidth(self, size: float) -> float:
        """The best of the passes whose data could lie in the same cache, or a slower one."""
        below = max((each for each in self.bandwidths if each <= size), default=0)
        return max(rate for each, rate in self.bandwidths.items() if each >= below)

    @property
    def main_memory(self) -> float:
        return self.bandwidths[max(self.bandwidths)]


@dataclass(frozen=True)
class Limit:
    share: float | None  # the least time that the peaks allow, over the measured time
    words: str  # which limit it is, or why there is no share


def limit_of(kernel: Row, time: LaunchTime, peaks: Peaks) -> Limit:
    """A count that may be too high does no harm while the other one sets the limit."""
    if kernel.kind in ("opaque", "collective"):
        return Limit(None, "its work is not counted")
    computing = time.operations / peaks.operations
    moving = time.bytes / peaks.bandwidth(time.bytes / time.count)
    if moving >= computing and kernel.reads_a_part:
        return Limit(None, "it may read only a part of its operands")
    if moving < computing and kernel.other_arithmetic:
        return Limit(None, f"the float32 peak does not hold for {kernel.other_arithmetic}")
    name = "arithmetic" if moving < computing else "memory"
    if (share := max(computing, moving) / time.seconds) > _NOISE:
        return Limit(None, f"it is faster than the kernel that measured the {name} peak")
    return Limit(min(share, 1), f"of the {name} limit")
