"""Filters in Winograd form, and the view that gives the filter back."""

import math

import numpy as np
from mlir import ir

from pir.contract.winograd import MARK, NODES, Transform
from pir.errors import check
from pir.graph.cinn.monoids import multiply_add
from pir.graph.cinn.views import View
from pir.graph.core import structured
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.structured import signless
from pir.graph.core.tensor import Ints, Tensor, known
from pir.ir import attributes
from pir.ir.indices import loops
from pir.ir.scalar import create
from pir.symbolic import static


def transformed(filter: Tensor, rows: Transform, columns: Transform) -> Tensor:
    """The Winograd form of a filter."""
    *_, channels, outputs = filter.shape
    extra = [axis.pieces * axis.piece_width - axis.window for axis in (rows, columns)]
    padded = cinn.pad(filter, known(0, filter.dtype), [0] * 4, [*extra, 0, 0])
    cut = cinn.reshape(
        padded,
        [rows.pieces, rows.piece_width, columns.pieces, columns.piece_width, channels, outputs],
    )
    depth = rows.pieces * columns.pieces * channels
    elements = cinn.reshape(
        cinn.transpose(cut, [1, 3, 0, 2, 4, 5]),
        [rows.piece_width * columns.piece_width, depth * outputs],
    )
    points = cinn.matmul(known(np.kron(rows.filter, columns.filter), filter.dtype), elements)
    return cinn.reshape(points, [rows.points * columns.points, depth, outputs])


class WinogradFilter(View):
    def infer(self, op: Op, x: Tensor, window: Ints, tile: Ints, points: Ints) -> Tensor:
        check(len(window) == len(tile) == len(points) == 2, "needs two spatial axes")
        axes = _axes(op)
        valid = all(a.points in NODES and 0 < a.tile <= a.points and a.window > 0 for a in axes)
        check(valid, f"needs points of {list(NODES)}, and a tile no larger")
        pieces = math.prod(axis.pieces for axis in axes)
        fits = (
            x.rank == 3
            and x.is_static
            and x.shape[0] == math.prod(points)
            and x.shape[1] % pieces == 0
        )
        check(fits and x.dtype.is_float, f"cannot recover a filter from {x}")
        return Tensor((*window, x.shape[1] // pieces, x.shape[2]), x.dtype)

    def lower(self, op: Op, out: Tensor, x: Tensor, tile: Ints, points: Ints) -> ir.Value:
        rows, columns = _axes(op)
        inverse = known(_inverse(op), x.dtype)
        assert inverse.data is not None
        inverse.value = create(
            "arith.constant", signless(inverse), value=attributes.elements(inverse.data)
        )
        row, column, channel, output, point = index = loops(5)
        piece = row // rows.piece_width * columns.pieces + column // columns.piece_width
        reads = (
            (inverse, [row, column, point]),
            (x, [point, piece * out.shape[2] + channel, output]),
        )
        filter = structured.accumulate(out, 0, 5, index[:4], multiply_add, *reads)
        filter.owner.attributes[MARK] = ir.DenseI64ArrayAttr.get([*tile, *points])
        return filter

    def to_pd(self, op: Op, out: Tensor, x: Tensor) -> Tensor:
        rows, columns = _axes(op)
        inverse = _inverse(op)[: rows.piece_width, : columns.piece_width]
        height, width, points = inverse.shape
        elements = known(inverse.reshape(-1, points), x.dtype) @ pd.flatten(x, 1, 2)
        cut = pd.reshape(elements, [height, width, rows.pieces, columns.pieces, *out.shape[2:]])
        whole = pd.reshape(
            pd.transpose(cut, [2, 0, 3, 1, 4, 5]), [rows.pieces * height, -1, *out.shape[2:]]
        )
        return pd.slice(whole, [0, 1], [0, 0], [static(size) for size in out.shape[:2]])


def _axes(op: Op) -> list[Transform]:
    return list(map(Transform, op.window, op.tile, op.points))


def _inverse(op: Op) -> np.ndarray:
    """[window..., points]: what each element of the filter takes from each point of its piece."""
    rows, columns = (
        np.linalg.pinv(a.filter)[np.arange(a.window) % a.piece_width] for a in _axes(op)
    )
    return np.einsum("ia,jb->ijab", rows, columns).reshape(*op.window, -1)
