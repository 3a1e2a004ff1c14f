"""Races a training step of a small GPT, with Adam, against PyTorch and JAX.

    python tools/benchmark/training.py [--threads N]

It needs torch and jax. All three run one definition of the network, from the same weights. JAX
takes every core that the process may use, so restrict those with `taskset` on a larger machine.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import torch

import pir

LAYERS, WIDTH, HEADS, WORDS, LENGTH, BATCH = 4, 128, 4, 512, 128, 8
RATE, DECAYS, EPSILON = 1e-3, (0.9, 0.999), 1e-8
FUTURE = np.triu(np.full((LENGTH, LENGTH), -1e9, np.float32), 1)

Weights = dict[str, Any]
Step = Callable[[], float]  # which gives the loss


def fresh_weights(random: np.random.Generator) -> Weights:
    shapes = {"words": (WORDS, WIDTH), "places": (LENGTH, WIDTH), "head": (WIDTH, WORDS)}
    for n in range(LAYERS):
        shapes |= {f"{part}{n}": (WIDTH, WIDTH) for part in ("query", "key", "value", "mix")}
        shapes |= {f"up{n}": (WIDTH, 4 * WIDTH), f"down{n}": (4 * WIDTH, WIDTH)}
    weights = {name: 0.02 * random.standard_normal(shape, "f4") for name, shape in shapes.items()}
    return weights | {f"gain{n}": np.ones(WIDTH, "f4") for n in range(2 * LAYERS + 1)}


def loss(using: Any, w: Weights, tokens: Any, labels: Any) -> Any:
    """`using` has each framework's own functions for the composite ops."""
    x = w["words"][tokens] + w["places"]
    for n in range(LAYERS):
        y = using.norm(x, w[f"gain{2 * n}"])
        parts = (y @ w[f"{part}{n}"] for part in ("query", "key", "value"))
        mixed = using.attend(*(part.reshape(BATCH, LENGTH, HEADS, -1) for part in parts))
        x = x + mixed.reshape(BATCH, LENGTH, WIDTH) @ w[f"mix{n}"]
        x = x + using.gelu(using.norm(x, w[f"gain{2 * n + 1}"]) @ w[f"up{n}"]) @ w[f"down{n}"]
    scores = using.norm(x, w[f"gain{2 * LAYERS}"]) @ w["head"]
    return using.cross_entropy(scores.reshape(-1, WORDS), labels.reshape(-1))


def fresh_state(weights: Weights) -> dict[str, Any]:
    rows = {name: [x.copy(), np.zeros_like(x), np.zeros_like(x)] for name, x in weights.items()}
    return {"steps": np.zeros((), np.float32), "rows": rows}


def adam(state: dict[str, Any], grads: Weights, sqrt: Callable[[Any], Any]) -> dict[str, Any]:
    (first, second), steps, rows = DECAYS, state["steps"] + 1, {}
    rate, correction = RATE / (1 - first**steps), 1 / (1 - second**steps)
    for name, (weight, mean, square) in state["rows"].items():
        mean = first * mean + (1 - first) * grads[name]
        square = second * square + (1 - second) * grads[name] * grads[name]
        rows[name] = [weight - rate * mean / (sqrt(square * correction) + EPSILON), mean, square]
    return {"steps": steps, "rows": rows}


def weights_in(state: dict[str, Any]) -> Weights:
    return {name: row[0] for name, row in state["rows"].items()}


def in_pir(weights: Weights, tokens: np.ndarray, labels: np.ndarray, threads: int) -> Step:
    ops: Any = pir.ops

    def attend(*parts: pir.Tensor) -> pir.Tensor:
        q, k, v = (part.transpose(0, 2, 1, 3) for part in parts)
        return (ops.softmax(q @ k.mT * (WIDTH / HEADS) ** -0.5 + FUTURE) @ v).transpose(0, 2, 1, 3)

    using = SimpleNamespace(
        norm=lambda x, gain: ops.layer_norm(x, gain, None, 1e-5, 2),
        attend=attend,
        gelu=lambda x: ops.gelu(x, True),
        cross_entropy=lambda x, y: ops.cross_entropy_with_softmax(x, y[:, None])[1].mean(),
    )
    batch = {"tokens": tokens, "labels": labels}
    gradient = pir.grad(pir.trace(lambda **x: loss(using, **x), w=weights, **batch), wrt="w")

    def step(state: dict[str, Any], **batch: pir.Tensor) -> dict[str, Any]:
        value, *grads = gradient(w=weights_in(state), **batch)
        return {
            "loss": value,
            "next": adam(state, dict(zip(weights, grads, strict=True)), ops.sqrt),
        }

    program = pir.trace(step, state=(state := fresh_state(weights)), **batch)
    model = pir.compile(program, threads=threads, updates={"state": "next"})
    return lambda: float(model(state=state, **batch)[0])


def in_torch(weights: Weights, tokens: np.ndarray, labels: np.ndarray, threads: int) -> Step:
    torch.set_num_threads(threads)
    functional = torch.nn.functional

    def attend(*parts: Any) -> Any:
        by_head = (part.transpose(1, 2) for part in parts)
        return functional.scaled_dot_product_attention(*by_head, is_causal=True).transpose(1, 2)

    using = SimpleNamespace(
        norm=lambda x, gain: functional.layer_norm(x, [WIDTH], gain),
        attend=attend,
        gelu=lambda x: functional.gelu(x, approximate="tanh"),
        cross_entropy=functional.cross_entropy,
    )
    own = {name: torch.tensor(x, requires_grad=True) for name, x in weights.items()}
    optimizer = torch.optim.Adam(own.values(), RATE, DECAYS, EPSILON, fused=True)

    def step() -> float:
        optimizer.zero_grad()
        (value := loss(using, own, torch.from_numpy(tokens), torch.from_numpy(labels))).backward()
        optimizer.step()
        return value.item()

    return step


def in_jax(weights: Weights, tokens: np.ndarray, labels: np.ndarray, threads: int) -> Step:
    def cross_entropy(x: Any, y: Any) -> Any:
        return -jax.numpy.take_along_axis(jax.nn.log_softmax(x), y[:, None], 1).mean()

    using = SimpleNamespace(
        norm=lambda x, gain: jax.nn.standardize(x, epsilon=1e-5) * gain,
        attend=lambda *parts: jax.nn.dot_product_attention(*parts, is_causal=True),
        gelu=jax.nn.gelu,
        cross_entropy=cross_entropy,
    )

    def update(state: dict[str, Any], *batch: Any) -> Any:
        value, grads = jax.value_and_grad(lambda w: loss(using, w, *batch))(weights_in(state))
        return value, adam(state, grads, jax.numpy.sqrt)

    compiled, state = jax.jit(update, donate_argnums=0), fresh_state(weights)

    def step() -> float:
        nonlocal state
        value, state = jax.block_until_ready(compiled(state, tokens, labels))
        return float(value)

    return step


def seconds(step: Step) -> float:
    time.sleep(0.2)  # until the other engine's threads have stopped spinning
    times = []
    for _ in range(4):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    options, random = parser.parse_args(), np.random.default_rng(0)
    weights, (tokens, labels) = fresh_weights(random), random.integers(0, WORDS, (2, BATCH, LENGTH))
    steps = [each(weights, tokens, labels, options.threads) for each in (in_pir, in_torch, in_jax)]
    for _ in range(3):
        if np.ptp(losses := [step() for step in steps]) > 1e-3:
            raise SystemExit(f"the losses differ: {losses}")
    own, *others = zip(
        *([seconds(step) for step in steps] for _ in range(options.rounds)), strict=True
    )
    print(f"pir: {1e3 * statistics.median(own):.0f} ms")
    for name, times in zip(("PyTorch", "JAX"), others, strict=True):
        ratio = statistics.median(np.divide(times, own))
        print(f"{name}: {1e3 * statistics.median(times):.0f} ms; pir is {ratio:.2f} times as fast")


if __name__ == "__main__":
    main()
