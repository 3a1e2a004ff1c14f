"""The sequential part of a recurrent layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from mlir import ir

from pir.errors import check
from pir.graph.cinn.gpu.recurrence import multiply_state
from pir.graph.cinn.loop_gradient import reverse_loop
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.core import autodiff
from pir.graph.core.branching import Tensors
from pir.graph.core.imperative import (
    LANES,
    Buffer,
    Loop,
    as_index,
    grid,
    independent,
    parallel,
    span,
)
from pir.graph.core.ops import Op, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.control import loop, when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import ceildiv, static

_PANEL_VECTORS = 4
_GATE_CYCLES = 40  # for the activation of one gate of one unit

# A cell works on one unit in a kernel, or on all in a gradient.
Value = TypeVar("Value", Scalar, Tensor)


@dataclass(frozen=True)
class Cell:
    gates: int
    states: int  # the first is the hidden state, which is also the output
    # One unit's next states, from the input's and the hidden state's shares of its gates.
    step: Callable[..., Sequence[Any]]


def _sigmoid(x: Value) -> Value:
    return pd.sigmoid(x) if isinstance(x, Tensor) else 1 / (1 + (-x).apply("math.exp"))


def _tanh(x: Value) -> Value:
    return pd.tanh(x) if isinstance(x, Tensor) else x.apply("math.tanh")


def _relu(x: Value) -> Value:
    return pd.relu(x) if isinstance(x, Tensor) else x.maximum(0)


def _lstm(
    inputs: Sequence[Value], hidden: Sequence[Value], state: Sequence[Value]
) -> Sequence[Value]:
    admit, forget, new, emit = (x + h for x, h in zip(inputs, hidden, strict=True))
    memory = _sigmoid(forget) * state[1] + _sigmoid(admit) * _tanh(new)
    return _sigmoid(emit) * _tanh(memory), memory


def _gru(
    inputs: Sequence[Value], hidden: Sequence[Value], state: Sequence[Value]
) -> Sequence[Value]:
    reset, update = (_sigmoid(inputs[gate] + hidden[gate]) for gate in range(2))
    new = _tanh(inputs[2] + reset * hidden[2])
    return [(state[0] - new) * update + new]


CELLS = {
    "LSTM": Cell(4, 2, _lstm),
    "GRU": Cell(3, 1, _gru),
    "RNN_TANH": Cell(1, 1, lambda inputs, hidden, _: [_tanh(inputs[0] + hidden[0])]),
    "RNN_RELU": Cell(1, 1, lambda inputs, hidden, _: [_relu(inputs[0] + hidden[0])]),
}


class _Panels:
    """The weight in panels, each with all gates of a few units and as wide as a few registers."""

    def __init__(self, weight: Tensor, gates: int) -> None:
        self._hidden = hidden = weight.shape[0]
        self.units = max(_PANEL_VECTORS // gates, 1) * LANES
        self.count, self.width = ceildiv(hidden, self.units), gates * self.units
        self._panels = Buffer([self.count, hidden, self.width], weight.dtype)
        last = as_index(hidden - 1)  # repeated to fill the last panel
        with independent([self.count], 2 * hidden * self.width) as panels:
            for (panel,) in panels:
                for row, gate, i in grid([hidden, gates, self.units]):
                    column = gate * as_index(hidden) + (panel * self.units + i).minimum(last)
                    self._panels[panel, row, gate * self.units + i] = extract(weight, [row, column])

    def times(self, panel: Scalar, state_at: Callable[[Scalar], Scalar]) -> Scalar:
        zeros = constant(0, self._panels.dtype, self.width)
        with loop(as_index(0), as_index(self._hidden), as_index(1), [zeros]) as sums:
            row = self._panels.load_vector((panel, sums.index, 0), self.width)
            sums.carried[0] += state_at(sums.index).splat(self.width) * row
        return sums.carried[0]


class _Run:
    """The results of a `cinn.recur` while they are being computed."""

    def __init__(self, op: Op, over: Loop) -> None:
        self._op, self._hidden, (_, *shape) = op, op.weight.shape[0], op.state.shape
        self.out, self._states = Buffer(op.results[0].shape, op.x.dtype), Buffer.copy_of(op.state)
        # A step reads one copy of the hidden state while it writes the other.
        self._copies = Buffer([2, *shape], op.x.dtype)
        for index in over(shape):
            self._copies[0, *index] = self._states[0, *index]

    def is_running(self, time: Scalar, row: Scalar) -> Scalar:
        return time.astype(dtypes.int64) < extract(self._op.lengths, [row]).astype(dtypes.int64)

    def hidden_state(self, time: Scalar, row: Scalar, unit: Scalar) -> Scalar:
        return self._copies[time & 1, row, unit]

    def update(self, time: Scalar, row: Scalar, unit: Scalar, products: Sequence[Scalar]) -> None:
        """Steps one unit on, given the hidden state's product with the weight of each gate."""
        op, rule = self._op, CELLS[self._op.cell]
        columns = [unit + as_index(gate * self._hidden) for gate in range(rule.gates)]
        new = rule.step(
            [extract(op.x, [time, row, column]) for column in columns],
            [p + extract(op.bias, [column]) for p, column in zip(products, columns, strict=True)],
            [self._states[number, row, unit] for number in range(rule.states)],
        )
        for number, value in enumerate(new):
            self._states[number, row, unit] = value
        self.out[time, row, unit] = self._copies[~time & 1, row, unit] = new[0]

    def finish(self) -> list[ir.Value]:
        return [self.out.finish(), self._states.finish()]


class Recur(Primitive):
    kind = Kind.OPAQUE

    def infer(
        self, x: Tensor, weight: Tensor, bias: Tensor, state: Tensor, lengths: Tensor, cell: str
    ) -> list[Tensor]:
        check(cell in CELLS, f"has the unknown cell '{cell}'")
        check(x.rank == 3 and weight.rank == 2, "needs an input of rank 3 and a weight of rank 2")
        check(x.dtype in (dtypes.float32, dtypes.float64), "needs float32 or float64")
        check(x.dtype is weight.dtype is bias.dtype is state.dtype, "needs operands of one dtype")
        check(lengths.dtype.is_signed, f"cannot take lengths of {lengths.dtype}")
        (steps, batch, _), hidden = x.shape, weight.shape[0]
        gates = CELLS[cell].gates * hidden
        for operand, shape, what in (
            (x, (steps, batch, gates), "input"),
            (weight, (hidden, gates), "weight"),
            (bias, (gates,), "bias"),
            (state, (CELLS[cell].states, batch, hidden), "state"),
            (lengths, (batch,), "lengths"),
        ):
            require_same_shape(operand.shape, shape, f"the given and the expected {what}")
        return [Tensor((steps, batch, hidden), x.dtype), Tensor(state.shape, x.dtype)]

    def lower(self, op: Op, x: Tensor, weight: Tensor) -> list[ir.Value]:
        (steps, batch, _), hidden, gates = x.shape, weight.shape[0], CELLS[op.cell].gates
        run, panels = _Run(op, grid), _Panels(weight, gates)

        def advance(time: Scalar, panel: Scalar, row: Scalar, sums: Buffer) -> None:
            first = panel * panels.units
            count = (as_index(hidden) - first).minimum(panels.units)
            is_running = run.is_running(time, row)
            with when(~is_running):
                for i in span(count):
                    run.out[time, row, first + i] = 0
            with when(is_running):
                sums[0] = panels.times(panel, partial(run.hidden_state, time, row))
                for i in span(count):
                    products = [sums[i + gate * panels.units] for gate in range(gates)]
                    run.update(time, row, first + i, products)

        # Threads split the panels first, so that each keeps a part of the weight in its cache.
        cycles = panels.width * (hidden // 8 + _GATE_CYCLES)
        for time in span(steps):
            with independent([panels.count, batch], cycles) as parts:
                sums = Buffer([panels.width], x.dtype)
                for panel, row in parts:
                    advance(time, panel, row, sums)
        return run.finish()

    def lower_for_gpu(self, op: Op, x: Tensor, weight: Tensor) -> list[ir.Value]:
        (steps, batch, _), gates, run = x.shape, CELLS[op.cell].gates, _Run(op, parallel)

        def advance(time: Scalar, row: Scalar, unit: Scalar, products: Sequence[Scalar]) -> None:
            run.out[time, row, unit] = 0
            with when(run.is_running(time, row)):
                run.update(time, row, unit, products)

        for time in span(steps):
            state_at = partial(run.hidden_state, time)
            multiply_state(state_at, weight, batch, gates, partial(advance, time))
        return run.finish()

    def vjp(
        self, op: Op, grads: Sequence[Tensor], lengths: Tensor, cell: str
    ) -> list[Tensor | None]:
        rule, (of_out, of_final) = CELLS[cell], grads

        def step(
            time: Tensor, state: Tensor, x: Tensor, weight: Tensor, bias: Tensor
        ) -> list[Tensor]:
            inputs = pd.split_with_num(x[time], rule.gates, 1)
            hidden = pd.split_with_num(state[0] @ weight + bias, rule.gates, 1)
            new = pd.stack(rule.step(inputs, hidden, list(state)))
            is_running = (time < lengths)[:, None]
            return [pd.where(is_running, new, state), new[0] * is_running]

        def retreat(time: Tensor, state: Tensors, grad: autodiff.Gradients) -> autodiff.Gradients:
            return autodiff.differentiate(
                partial(step, time), [*state, *shared], [*grad, of_out[time]]
            )

        shared = op.x, op.weight, op.bias
        of_state, *of_shared = reverse_loop(
            op.x.shape[0],
            [op.state],
            shared,
            [of_final],
            lambda time, state: step(time, state[0], *shared)[:1],
            retreat,
        )
        return [*of_shared, of_state, None]

    def to_pd(
        self, x: Tensor, weight: Tensor, bias: Tensor, state: Tensor, lengths: Tensor, cell: str
    ) -> list[Tensor]:
        hidden, gates = weight.shape
        identity = pd.equal(*(pd_iota((gates, gates), axis) for axis in range(2))).astype(x.dtype)
        weights = [identity, pd.transpose(weight, [1, 0]), pd.full_like(bias, 0), bias]
        states = pd.split_with_num(state, CELLS[cell].states, 0)
        sizes = {"input_size": static(gates), "hidden_size": static(hidden)}
        unused = known(0, dtypes.uint8)  # the state of dropout
        out, *final = pd.rnn(x, states, weights, lengths, unused, mode=cell, is_test=True, **sizes)
        return [out, pd.concat(final, 0)]
