"""The sequential part of a recurrent layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from mlir import ir

from pir.errors import check
from pir.graph.cinn.loop_gradient import reverse_loop
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.core import autodiff
from pir.graph.core.branching import Tensors
from pir.graph.core.imperative import Buffer, Position, as_index, grid, span
from pir.graph.core.ops import Op, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.control import loop, when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import ceildiv, static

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


class _VectorTimesMatrix:
    """Keeps the matrix in panels of columns, each as wide as a few vector registers."""

    WIDTH = 64

    def __init__(self, matrix: Tensor) -> None:
        rows, columns = matrix.shape
        count = ceildiv(columns, self.WIDTH)
        self._panels = Buffer([count, rows, self.WIDTH], matrix.dtype)
        self.result = Buffer([count * self.WIDTH], matrix.dtype)
        last = as_index(columns - 1)  # repeated to fill the last panel
        for panel, row, lane in grid(self._panels.shape):
            column = (panel * self.WIDTH + lane).minimum(last)
            self._panels[panel, row, lane] = extract(matrix, [row, column])

    def compute(self, vectors: Buffer, index: tuple[Position, ...]) -> None:
        count, rows, _ = self._panels.shape
        for panel in span(count):
            zeros = constant(0, self.result.dtype, self.WIDTH)
            with loop(as_index(0), as_index(rows), as_index(1), [zeros]) as sums:
                row = self._panels.load_vector((panel, sums.index, 0), self.WIDTH)
                sums.carried[0] += vectors[*index, sums.index].splat(self.WIDTH) * row
            self.result[panel * self.WIDTH] = sums.carried[0]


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

    def lower(
        self, x: Tensor, weight: Tensor, bias: Tensor, state: Tensor, lengths: Tensor, cell: str
    ) -> list[ir.Value]:
        (steps, batch, _), hidden, rule = x.shape, weight.shape[0], CELLS[cell]
        out, states = Buffer([steps, batch, hidden], x.dtype), Buffer.copy_of(state)
        product = _VectorTimesMatrix(weight)
        out.fill(0)
        for time in span(steps):
            for row in span(batch):
                with when(time < extract(lengths, [row]).astype(dtypes.index)):
                    product.compute(states, (0, row))
                    for unit in span(hidden):
                        own = [unit + as_index(gate * hidden) for gate in range(rule.gates)]
                        new = rule.step(
                            [extract(x, [time, row, gate]) for gate in own],
                            [product.result[gate] + extract(bias, [gate]) for gate in own],
                            [states[number, row, unit] for number in range(rule.states)],
                        )
                        for number, value in enumerate(new):
                            states[number, row, unit] = value
                        out[time, row, unit] = new[0]
        return [out.finish(), states.finish()]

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
