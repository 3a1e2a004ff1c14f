"""Message passing in graph networks. A node or an edge is a row, along the first axis."""

from pir.errors import check
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.cases import case, f32, f64, i32, i64
from pir.graph.pd.common import along, check_choice, choose, filled
from pir.graph.pd.common_counts import largest_size, tally
from pir.graph.pd.common_indexing import if_negative, listed, take
from pir.graph.pd.rules import define_widened
from pir.ir import dtypes
from pir.symbolic import Size, maximum, replaced

_POOLS = {"SUM": "sum", "MEAN": "sum", "MAX": "max", "MIN": "min"}
_MESSAGES = {"ADD": pd.add, "MUL": pd.multiply}


def _nodes(index: Tensor) -> Tensor:
    check(index.rank, f"needs a list of positions, not {index}")
    return listed(index)


def _rows(x: Tensor, index: Tensor) -> Tensor:
    check(x.rank, "needs an operand of rank 1 or more")
    return take(x, 0, _nodes(index))


def _pooled(rows: Tensor, index: Tensor, count: Size, pool: str) -> Tensor:
    """Pools the rows that have the same index. Where none arrives, the result is 0."""
    check_choice("reduction", pool, _POOLS)
    check(rows.rank, "needs an operand of rank 1 or more")
    index, kind, shape = _nodes(index), _POOLS[pool], replaced(rows.shape, 0, count)
    require_equal(index.size, rows.shape[0], "has {0} positions for {1} rows")
    start = filled(shape, MONOIDS[kind].identity(rows.dtype), rows.dtype)
    out = cinn.scatter(start, rows, [along(index, 0, rows.shape)], [0], kind)
    if pool == "SUM":
        return out
    arrivals = along(tally(index, known(1, dtypes.int64), count), 0, shape)
    if pool == "MEAN":
        return pd.divide(out, choose(arrivals > 0, arrivals, 1).astype(out.dtype))
    return choose(arrivals > 0, out, 0)


def _received(op: Op, messages: Tensor, out_size: Size) -> Tensor:
    count = maximum(out_size, 0) + op.x.shape[0] * if_negative(out_size - 1)
    return _pooled(messages, op.dst_index, count, op.reduce_op)


def _messages(x: Tensor, y: Tensor, message_op: str) -> Tensor:
    """Both have a row for each edge, and the rows broadcast against each other."""
    check_choice("message_op", message_op, _MESSAGES)
    check(y.rank, "needs an operand of rank 1 or more")
    edges = require_equal(x.shape[0], y.shape[0], "has {0} edges, but {1} rows for them")
    rank = max(x.rank, y.rank)
    return _MESSAGES[message_op](
        *(cinn.reshape(t, (edges, *[1] * (rank - t.rank), *t.shape[1:])) for t in (x, y))
    )


_SEGMENTS = i64[7].of(0, 0, 0, 2, 3, 3, 5)
_EDGES = i64[9].within(0, 5), i64[9].within(0, 4)


@define_widened(
    case(f32[7, 19], _SEGMENTS, "MEAN"),
    *(case(f32[7, 2, 3], _SEGMENTS, pool) for pool in ("SUM", "MAX")),
    case(i64[3], i32[3].of(1, 1, 2), "MIN"),
)
def segment_pool(x: Tensor, segment_ids: Tensor, pooltype: str) -> Tensor:
    return _pooled(x, segment_ids, largest_size(segment_ids + 1), pooltype)


@define_widened(
    case(f32[5, 19], *_EDGES, "MEAN"),
    case(f32[5, 2, 3], *_EDGES, "MAX", [7]),
    case(f64[5], i32[9, 1].within(0, 5), i32[9, 1].within(0, 3), "SUM", i32[1].of(3)),
    case(i32[5, 2], *_EDGES, "MIN", i64[1].of(-1)),
)
def send_u_recv(op: Op, x: Tensor, src_index: Tensor, out_size: Size) -> Tensor:
    return _received(op, _rows(x, src_index), out_size)


@define_widened(
    case(f32[5, 19], f32[9, 19], *_EDGES),
    case(f32[5, 2, 3], f32[9, 2, 1], *_EDGES, "MUL", "MAX", [7]),
    case(f64[5, 3], f64[9, 2, 1], *_EDGES, "MUL", "MEAN"),
)
def send_ue_recv(op: Op, x: Tensor, y: Tensor, src_index: Tensor, out_size: Size) -> Tensor:
    return _received(op, _messages(_rows(x, src_index), y, op.message_op), out_size)


@define_widened(
    case(f32[5, 19], f32[4, 19], *_EDGES), case(f64[5, 2, 1], f64[5, 3], *_EDGES, "MUL")
)
def send_uv(x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor, message_op: str) -> Tensor:
    return _messages(_rows(x, src_index), _rows(y, dst_index), message_op)
