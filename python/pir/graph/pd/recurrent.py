"""Recurrent layers."""

from collections.abc import Sequence

from pir.errors import check
from pir.graph.cinn.recurrence import CELLS
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import Case, Sample, case, f32, f64, i32, i64, u8
from pir.graph.pd.common import along, check_inference, choose, filled
from pir.graph.pd.rules import define
from pir.ir import dtypes


def _case(
    mode: str, layers: int, directions: int, lengths: Sample | None, of: Sample = f32
) -> Case:
    inputs, hidden, cell = 3, 19, CELLS[mode]
    gates, small = cell.gates * hidden, of.within(-0.3, 0.3).weight
    widths = [inputs] * directions + [directions * hidden] * directions * (layers - 1)
    weights = [small[gates, size] for width in widths for size in (width, hidden)]
    weights += [small[gates]] * len(weights)
    states = [of[len(widths), 3, hidden]] * cell.states
    settings = 0.0, directions == 2, inputs, hidden, layers, mode, 0, True
    return case(of[6, 3, inputs], states, weights, lengths, u8[()], *settings)


@define(
    _case("LSTM", 2, 2, i64[3].of(6, 1, 4)),
    _case("LSTM", 1, 1, None, f64),
    _case("GRU", 2, 2, None),
    _case("GRU", 1, 1, i32[3].of(2, 6, 5)),
    _case("RNN_TANH", 1, 2, i32[3].of(2, 6, 5)),
    _case("RNN_RELU", 2, 1, None),
)
def rnn(
    op: Op,
    x: Tensor,
    pre_state: Sequence[Tensor],
    weight_list: Sequence[Tensor],
    sequence_length: Tensor | None,
    num_layers: int,
    mode: str,
) -> list[Tensor]:
    check_inference(op.is_test or not op.dropout_prob or num_layers == 1)
    check(all(t.rank == 3 for t in (x, *pre_state)), "needs an input and states of rank 3")
    directions = 1 + op.is_bidirec
    cells = num_layers * directions
    check(cells > 0 and len(weight_list) == 4 * cells, f"needs 4 weights for each of {cells} cells")
    steps, batch, _ = x.shape
    lengths = filled([batch], steps, dtypes.int64) if sequence_length is None else sequence_length
    finals = []
    for layer in range(num_layers):
        outputs = []
        for direction in range(directions):
            cell = layer * directions + direction
            of_input, of_hidden = (pd.transpose(w, [1, 0]) for w in weight_list[2 * cell :][:2])
            input_bias, hidden_bias = weight_list[2 * (cells + cell) :][:2]
            state = cinn.concat([narrow(each, 0, cell, 1) for each in pre_state], 0)
            shares = cinn.matmul(x, of_input) + input_bias
            shares = _backwards(shares, sequence_length) if direction else shares
            out, final = cinn.recur(shares, of_hidden, hidden_bias, state, lengths, mode)
            outputs.append(_backwards(out, sequence_length) if direction else out)
            finals.append(final)
        x = cinn.concat(outputs, 2)
    kinds = range(len(pre_state))
    return [x, *(cinn.concat([narrow(final, 0, kind, 1) for final in finals], 0) for kind in kinds)]


def _backwards(x: Tensor, lengths: Tensor | None) -> Tensor:
    """Reverses each sequence, and leaves its padding at the end."""
    if lengths is None:
        return pd.flip(x, [0])
    shape, lengths = x.shape[:2], lengths.astype(dtypes.int64)
    times = cinn.iota(shape, 0)
    ends = along(choose(lengths < shape[0], lengths, shape[0]), 1, shape)
    sources = choose(times < ends, ends - 1 - times, times)
    return cinn.gather(x, [cinn.broadcast(sources, [0, 1], x.shape)], [0])
