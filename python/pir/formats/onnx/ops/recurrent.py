"""Recurrent layers. The usual ones are Paddle's `rnn`, and all other variants a loop."""

from collections.abc import Callable, Sequence
from functools import partial

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import full, iota, moved, where, widened
from pir.formats.onnx.ops.control_flow import scanned
from pir.formats.onnx.ops.indexing import reverse_sequence
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common import check_choice
from pir.ir import dtypes
from pir.symbolic import static

Activation = Callable[[Tensor], Tensor]

# Each function, and the defaults of the alpha and beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], Sequence[float]]] = {
    "relu": (pd.relu, ()),
    "tanh": (pd.tanh, ()),
    "sigmoid": (pd.sigmoid, ()),
    "softsign": (pd.softsign, ()),
    "softplus": (pd.softplus, ()),
    "elu": (pd.elu, (1.0,)),
    "leakyrelu": (pd.leaky_relu, (0.01,)),
    "thresholdedrelu": (pd.thresholded_relu, (1.0,)),
    "hardsigmoid": (pd.hardsigmoid, (0.2, 0.5)),
    "affine": (lambda x, alpha, beta: x * alpha + beta, (1.0, 0.0)),
    "scaledtanh": (lambda x, alpha, beta: pd.tanh(x * beta) * alpha, (1.0, 1.0)),
}
_USUAL = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}
_PADDLES_GATES = {"RNN": [0], "GRU": [1, 0, 2], "LSTM": [0, 2, 3, 1]}  # as places among ONNX's


@converts("RNN", "GRU", "LSTM")
def recurrent(
    x: Tensor,
    weights: Tensor,
    recurrences: Tensor,
    biases: Tensor | None,
    lengths: Tensor | None,
    hidden: Tensor | None,
    memory: Tensor | None,
    peepholes: Tensor | None,
    *,
    direction: str,
    layout: int = 0,
    node: Node,
) -> list[Tensor]:
    check_choice("direction", direction, ("forward", "reverse", "bidirectional"))
    check(x.rank == weights.rank == recurrences.rank == 3, "needs an input and weights of rank 3")
    backwards = [False, True] if direction == "bidirectional" else [direction == "reverse"]
    dtype, x = x.dtype, widened(moved(x, layout, 0))
    width, gates = recurrences.shape[2], len(_PADDLES_GATES[node.op_type])
    require_same_shape(recurrences.shape, (len(backwards), gates * width, width), "the weights")
    biases = full((len(backwards), 2 * gates * width), 0, dtype) if biases is None else biases
    shape = len(backwards), x.shape[1], width
    states = [
        full(shape, 0, dtype) if each is None else moved(each, layout, 0)
        for each in ((hidden, memory) if node.op_type == "LSTM" else (hidden,))
    ]
    results = []
    for side, is_backwards in enumerate(backwards):
        turn = partial(_reversed, lengths=lengths) if is_backwards else lambda x: x
        own = [widened(each[side]) for each in (weights, recurrences)]
        own += pd.split_with_num(widened(biases[side]), 2, 0)
        starts = [widened(state[side]) for state in states]
        if peepholes is None and (mode := _paddles_mode(node, side)):
            out, *finals = _by_paddle(node, mode, turn(x), own, starts, lengths)
        else:
            extra = None if peepholes is None else widened(peepholes[side])
            out, *finals = _by_loop(node, side, turn(x), own, extra, starts, lengths)
        results.append([turn(out), *finals])
    outs, *finals = zip(*results, strict=True)
    joined = [pd.stack(outs, 1), *(pd.stack(each, layout) for each in finals)]
    joined[0] = moved(joined[0], 2, 0) if layout else joined[0]
    return [each.astype(dtype) for each in joined]


def _reversed(x: Tensor, lengths: Tensor | None) -> Tensor:
    if lengths is None:
        return pd.flip(x, [0])
    return reverse_sequence(x, lengths.astype(dtypes.int64), batch_axis=1, time_axis=0)


def _activation_names(node: Node) -> list[str]:
    """Those of the first direction, then those of the second."""
    return [name.lower() for name in node.attributes.get("activations") or _USUAL[node.op_type] * 2]


def _paddles_mode(node: Node, side: int) -> str | None:
    given, usual = node.attributes, _USUAL[node.op_type]
    names = _activation_names(node)[side * len(usual) :][: len(usual)]
    if "clip" in given or given.get("input_forget"):
        return None
    if node.op_type == "RNN":
        return f"RNN_{names[0].upper()}" if names in (["tanh"], ["relu"]) else None
    is_paddles = node.op_type == "LSTM" or given.get("linear_before_reset")
    return node.op_type if is_paddles and names == usual else None


def _by_paddle(
    node: Node,
    mode: str,
    x: Tensor,
    weights: list[Tensor],
    states: list[Tensor],
    lengths: Tensor | None,
) -> list[Tensor]:
    order = _PADDLES_GATES[node.op_type]
    gates = [pd.split_with_num(weight, len(order), 0) for weight in weights]
    reordered = [pd.concat([parts[gate] for gate in order]) for parts in gates]
    inputs, width = (static(weight.shape[1], "the size of a weight") for weight in weights[:2])
    settings = {"input_size": inputs, "hidden_size": width, "mode": mode, "is_test": True}
    unused = known(0, dtypes.uint8)
    out, *finals = pd.rnn(x, [s[None] for s in states], reordered, lengths, unused, **settings)
    return [out, *(final[0] for final in finals)]


def _activations(node: Node, side: int) -> list[Activation]:
    """Each takes the next alpha and beta, if it has any."""
    given, clip = node.attributes, node.attributes.get("clip")
    numbers = [iter(given.get(f"activation_{name}", ())) for name in ("alpha", "beta")]

    def activation(name: str) -> Activation:
        check_choice("activation", name, _ACTIVATIONS)
        function, defaults = _ACTIVATIONS[name]
        settings = list(map(next, numbers, defaults))
        return lambda x: function(x if clip is None else pd.clip(x, -clip, clip), *settings)

    count = len(_USUAL[node.op_type])
    return list(map(activation, _activation_names(node)))[side * count :][:count]


def _by_loop(
    node: Node,
    side: int,
    x: Tensor,
    weights: list[Tensor],
    peepholes: Tensor | None,
    states: list[Tensor],
    lengths: Tensor | None,
) -> list[Tensor]:
    of_input, of_hidden, input_bias, hidden_bias = weights
    gates, (f, *others) = len(_PADDLES_GATES[node.op_type]), _activations(node, side)
    matrices, biases = (pd.split_with_num(each, gates, 0) for each in (of_hidden, hidden_bias))

    def recur(hidden: Tensor, gate: int) -> Tensor:
        return hidden @ matrices[gate].T + biases[gate]

    def rnn(inputs: list[Tensor], hidden: Tensor) -> list[Tensor]:
        return [f(inputs[0] + recur(hidden, 0))]

    def gru(inputs: list[Tensor], hidden: Tensor) -> list[Tensor]:
        update, reset = (f(inputs[gate] + recur(hidden, gate)) for gate in range(2))
        is_linear_first = node.attributes.get("linear_before_reset")
        past = reset * recur(hidden, 2) if is_linear_first else recur(reset * hidden, 2)
        return [(1 - update) * others[0](inputs[2] + past) + update * hidden]

    def lstm(inputs: list[Tensor], hidden: Tensor, memory: Tensor) -> list[Tensor]:
        admit, emit, forget, new = (inputs[gate] + recur(hidden, gate) for gate in range(4))
        peeks = [0.0] * 3 if peepholes is None else pd.split_with_num(peepholes, 3, 0)
        admit = f(admit + peeks[0] * memory)
        forget = 1 - admit if node.attributes.get("input_forget") else f(forget + peeks[2] * memory)
        memory = forget * memory + admit * others[0](new)
        return [f(emit + peeks[1] * memory) * others[1](memory), memory]

    cells: dict[str, Callable[..., list[Tensor]]] = {"RNN": rnn, "GRU": gru, "LSTM": lstm}

    def step(*values: Tensor) -> list[Tensor]:
        *old, shares, time = values
        new = cells[node.op_type](pd.split_with_num(shares, gates, 1), *old)
        if lengths is None:
            return [*new, new[0]]
        is_running = (time < lengths)[:, None]
        return [*map(partial(where, is_running), new, old), where(is_running, new[0], 0)]

    *finals, out = scanned(states, [x @ of_input.T + input_bias, iota(x.shape[0])], step)
    return [out, *finals]
