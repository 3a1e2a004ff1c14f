"""Patterns that join what exporters spell as many ops. They see each op as it is built.

Fusion would put these ops into one kernel anyway. The whole op is still faster, since it multiplies
where the spelling divides, and it is what sharding rules, gradients and readers expect.
"""

import math

from pir.graph.core.ops import pd
from pir.graph.core.rewriting import Patterns
from pir.graph.core.templates import var
from pir.graph.core.tensor import Tensor, known

idioms = Patterns()

_x, _a, _b, _c, _d, _axes = var.x, var.a, var.b, var.c, var.d, var.axes
_ROUNDING = 1e-6  # a constant that is further from its exact value makes another function


def _number(x: Tensor) -> float | None:
    is_number = x.constant is not None and x.size == 1 and x.dtype.is_float
    return float(x.data.item()) if is_number and x.data is not None else None


def _is(x: Tensor, exact: float) -> bool:
    number = _number(x)
    return number is not None and math.isclose(number, exact, rel_tol=_ROUNDING)


def _product(x: Tensor, depth: int = 3) -> tuple[float, list[Tensor]]:
    """A product as a number and its other factors, in whatever order it was multiplied."""
    if (number := _number(x)) is not None:
        return number, []
    if depth and (op := x.made_by(pd.multiply)):
        (a, left), (b, right) = _product(op.x, depth - 1), _product(op.y, depth - 1)
        return a * b, left + right
    if depth and (op := x.made_by(pd.divide)) and (divisor := _number(op.y)):
        number, factors = _product(op.x, depth - 1)
        return number / divisor, factors
    return 1.0, [x]


def _is_multiple(y: Tensor, x: Tensor, exact: float) -> bool:
    """Whether y is x times that number."""
    # x may be a product itself, so each depth is tried.
    products = (_product(y, depth) for depth in range(3))
    return any(
        len(factors) == 1 and factors[0] is x and math.isclose(number, exact, rel_tol=_ROUNDING)
        for number, factors in products
    )


def _shifted(y: Tensor, exact: float) -> Tensor | None:
    """What y adds that number to."""
    if op := y.made_by(pd.add):
        return op.x if _is(op.y, exact) else op.y if _is(op.x, exact) else None
    return None


# Activations of the form x * gate(x).


def _gated(x: Tensor, gate: Tensor, scale: float) -> Tensor | None:
    """The activation that `scale * x * gate` is."""

    def has_scale(exact: float) -> bool:
        return math.isclose(scale, exact, rel_tol=_ROUNDING)

    if (op := gate.made_by(pd.sigmoid)) and _is_multiple(op.x, x, 1) and has_scale(1):
        return pd.silu(x)
    if (op := gate.made_by(pd.hardsigmoid)) and op.x is x and has_scale(1):
        is_standard = math.isclose(op.slope, 1 / 6, rel_tol=_ROUNDING) and op.offset == 0.5
        return pd.hardswish(x) if is_standard else None
    if (op := gate.made_by(pd.clip)) and _is(op.min, 0) and _is(op.max, 6) and has_scale(1 / 6):
        return pd.hardswish(x) if _shifted(op.x, 3) is x else None
    if (curve := _shifted(gate, 1)) is not None and has_scale(0.5):
        if (op := curve.made_by(pd.erf)) and _is_multiple(op.x, x, math.sqrt(0.5)):
            return pd.gelu(x)
        if (op := curve.made_by(pd.tanh)) and _is_gelu_cubic(op.x, x):
            return pd.gelu(x, approximate=True)
    return None


def _is_gelu_cubic(y: Tensor, x: Tensor) -> bool:
    """Whether y is sqrt(2 / pi) * (x + 0.044715 * x**3)."""
    _, factors = _product(y, 1)
    if len(factors) != 1 or not _is_multiple(y, factors[0], math.sqrt(2 / math.pi)):
        return False
    if not (total := factors[0].made_by(pd.add)) or not (total.x is x or total.y is x):
        return False
    number, cube = _product(total.y if total.x is x else total.x)
    powers = [(op.x, op.y) if (op := each.made_by(pd.pow)) else (each, 1) for each in cube]
    is_cube = all(base is x for base, _ in powers) and sum(power for _, power in powers) == 3
    return is_cube and math.isclose(number, 0.044715, rel_tol=_ROUNDING)


@idioms.on(pd.multiply, pd.divide)
def join_gated_activation(out: Tensor) -> Tensor | None:
    for depth in (1, 2):
        scale, factors = _product(out, depth)
        for x, gate in (factors, factors[::-1]) if len(factors) == 2 else ():
            if x.shape == out.shape and (whole := _gated(x, gate, scale)) is not None:
                return whole
    return None


# Normalisation over the last axes.


def _first_of_last_axes(x: Tensor, axes: Tensor) -> int | None:
    """Where the axes begin, if they are the last ones and have fixed sizes."""
    if axes.constant is None or not axes.size or not x.dtype.is_float or not x.rank:
        return None
    found = sorted(map(x.axis, axes.constant.tolist()))
    is_fixed = all(isinstance(x.shape[axis], int) for axis in found)
    return found[0] if is_fixed and found == list(range(found[0], x.rank)) else None


_roots = [
    pd.sqrt(pd.mean(square, _axes, True) + var.epsilon) for square in (pd.pow(_x, 2.0), _x * _x)
]


@idioms.on(*(form for r in _roots for form in (_x / r, _x * pd.reciprocal(r), _x * (1 / r))))
def join_norm(x: Tensor, axes: Tensor, epsilon: Tensor, out: Tensor) -> Tensor | None:
    """An RMS norm of what has had its mean subtracted is a layer norm."""
    first, number = _first_of_last_axes(x, axes), _number(epsilon)
    if first is None or number is None or x.shape != out.shape:
        return None
    mean = centring.y.made_by(pd.mean) if (centring := x.made_by(pd.subtract)) else None
    is_centred = centring and mean and mean.x is centring.x and mean.keepdim
    if mean and is_centred and _first_of_last_axes(mean.x, mean.axis) == first:
        return pd.layer_norm(mean.x, None, None, number, first)
    return pd.rms_norm(x, None, x.shape[first:], number)


def _fits_last_axis(weight: Tensor, x: Tensor) -> bool:
    return weight.shape == x.shape[-1:] and weight.dtype is x.dtype


@idioms.on(pd.layer_norm(_x, None, None, _a, _b) * _c)
def absorb_scale(x: Tensor, a: float, b: int, c: Tensor) -> Tensor | None:
    return pd.layer_norm(x, c, None, a, b) if b == x.rank - 1 and _fits_last_axis(c, x) else None


@idioms.on(pd.layer_norm(_x, _c, None, _a, _b) + _d)
def absorb_bias(x: Tensor, a: float, b: int, c: Tensor | None, d: Tensor) -> Tensor | None:
    return pd.layer_norm(x, c, d, a, b) if b == x.rank - 1 and _fits_last_axis(d, x) else None


@idioms.on(pd.rms_norm(_x, None, _b, _a) * _c)
def absorb_rms_scale(x: Tensor, a: float, b: tuple[int, ...], c: Tensor) -> Tensor | None:
    return pd.rms_norm(x, c, b, a) if len(b) == 1 and _fits_last_axis(c, x) else None


# Attention.

_powers = pd.exp(_x - pd.max(_x, _axes, True))


@idioms.on(pd.matmul(_powers * (1 / pd.sum(_powers, _axes, keepdim=True)), var.values))
def join_attention(x: Tensor, axes: Tensor, values: Tensor) -> Tensor | None:
    """Paddle's softmax gives no weight below 1.6e-28, which a weighted sum does not notice."""
    if axes.constant is None or axes.size != 1:
        return None
    product = x.made_by(pd.divide)
    if product and product.x.made_by(pd.matmul) and (divisor := _number(product.y)):
        x = product.x * known(1 / divisor, x.dtype) if product.x.shape == x.shape else x
    return pd.matmul(pd.softmax(x, axes.constant.item()), values)
