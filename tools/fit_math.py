"""Prints the coefficients in `cpu/vector_math.py`, which minimise the worst relative error."""

import math
from collections.abc import Callable

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]


def fit(
    function: Function, low: float, high: float, numerator: int, denominator: int = 0
) -> tuple[np.ndarray, np.ndarray, float]:
    """P and Q of these degrees, lowest power first, with P/Q near the function and P(0) = Q(0) = 1.

    Each round solves P - fQ = 0 by least squares. Dividing by the last Q makes that the error of
    P/Q, and Lawson's reweighting turns the least squares into the least maximum.
    """
    x = (low + high + (high - low) * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)) / 2
    y = function(x)
    above, below = ((x[:, None] / high) ** np.arange(1, n + 1) for n in (numerator, denominator))
    system = np.hstack([above, -y[:, None] * below])
    weights, q = np.ones_like(x), np.ones_like(x)
    for _ in range(400):
        scale = np.sqrt(weights) / (y * q)
        solution = np.linalg.lstsq(system * scale[:, None], (y - 1) * scale)[0]
        top, bottom = np.split(solution, [numerator])
        q = 1 + below @ bottom
        error = np.abs((1 + above @ top) / (q * y) - 1)
        weights *= np.sqrt(error / error.max()) + 1e-9
        weights /= weights.max()
    p, q = (np.append(1, c) / high ** np.arange(len(c) + 1) for c in (top, bottom))
    return p, q, error.max()


def odd(function: Function, slope: float = 1) -> Function:
    """The g for which function(x) is slope * x * g(x²)."""
    return lambda square: function(np.sqrt(square)) / (slope * np.sqrt(square))


def show(name: str, coefficients: np.ndarray, error: float) -> None:
    numbers = ", ".join(str(number) for number in coefficients.astype(np.float32))
    print(f"_{name} = ({numbers})  # relative error {error:.1e}")


def main() -> None:
    half_ln2, root2, erf_slope = math.log(2) / 2, math.sqrt(2), 2 / math.sqrt(math.pi)
    polynomials = {
        "EXP": fit(np.exp, -half_ln2, half_ln2, 5),
        "EXPM1": fit(lambda x: np.expm1(x) / x, -half_ln2, half_ln2, 5),
        "LOG1P": fit(lambda x: np.log1p(x) / x, 1 / root2 - 1, root2 - 1, 8),
        "SIN": fit(odd(np.sin), 0, (math.pi / 2 + 0.002) ** 2, 4),
    }
    for name, (p, _, error) in polynomials.items():
        show(name, p, error)
    for name, function, slope, end, degrees in (
        ("TANH", np.tanh, 1, 8.75, (4, 4)),
        ("ERF", np.vectorize(math.erf), erf_slope, 3.9, (5, 5)),
    ):
        p, q, error = fit(odd(function, slope), 0, end**2, *degrees)
        show(f"{name}_NUMERATOR", slope * p, error)
        show(f"{name}_DENOMINATOR", q, error)


if __name__ == "__main__":
    main()
