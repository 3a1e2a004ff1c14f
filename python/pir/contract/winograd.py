"""Winograd's minimal filtering: a tile of a convolution from fewer products.

With matrices from polynomial interpolation, m results of a window of r are
`output @ ((filter @ g) * (input @ d))`, which takes m + r - 1 products rather than m * r.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pir import symbolic
from pir.symbolic import Size

MARK = "pir.winograd"  # on the linalg op that recovers a filter: its tile, then its points


# Beside 0 and infinity, each of these is used with both signs. They keep rounding errors low.
NODES = {1: (), 4: (1.0,), 6: (0.625, 1.5), 8: (0.5, 1.0, 2.0)}


@dataclass(frozen=True)
class Transform:
    """Along one axis. A window that is wider than the points allow is cut into pieces."""

    window: int
    tile: int  # how many results it gives at once
    points: int  # how many products that takes, for each piece

    @property
    def piece_width(self) -> int:
        return self.points - self.tile + 1

    @property
    def pieces(self) -> int:
        return -(-self.window // self.piece_width)

    @cached_property
    def _finite(self) -> np.ndarray:
        pairs = [sign * node for node in NODES[self.points] for sign in (1, -1)]
        return np.array([0.0, *pairs][: self.points - 1])

    @cached_property
    def input(self) -> np.ndarray:
        """Row j holds the polynomial that is 0 at every finite node but the j-th."""
        roots = [np.delete(self._finite, j) for j in range(self.points - 1)] + [self._finite]
        rows = [np.polynomial.polynomial.polyfromroots(each) for each in roots]
        return np.array([np.pad(row, (0, self.points - len(row))) for row in rows])

    @cached_property
    def filter(self) -> np.ndarray:
        scales = np.diag(self._powers(self.points) @ self.input.T)
        return self._powers(self.piece_width) / scales[:, None]

    @cached_property
    def output(self) -> np.ndarray:
        return self._powers(self.tile).T

    def _powers(self, count: int) -> np.ndarray:
        return np.vstack([np.vander(self._finite, count, increasing=True), np.eye(count)[-1]])


def tile_count(side: Size, axis: Transform, dilation: int) -> Size:
    """A dilated convolution is an ordinary one on each of `dilation` interleaved grids."""
    return symbolic.ceildiv(side, axis.tile * dilation) * dilation
