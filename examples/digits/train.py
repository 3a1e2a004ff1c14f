"""Trains the network of `model/` from scratch, with one compiled step. Needs scikit-learn."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import pir
from pir import Tensor, ops

HELD_OUT, EPOCHS, BATCH, DROPOUT = 200, 20, 32, 0.1
IMAGES, LABELS = pir.Input(["n", 1, 8, 8]), pir.Input(["n"], "int64")
PARTS = "weights", "mean", "square", "running"  # of the state, each with an array for a name
Tensors = dict[str, Tensor]


def for_training(model: pir.Program) -> pir.Program:
    """With dropout before the last layer, without the softmax, and with its weights as inputs."""
    main = (model := model.clone()).main
    main.replace(main.ops(ops.matmul)[-1], lambda op, x: op.again(x=ops.dropout(x, None, DROPOUT)))
    (softmax,) = main.ops(ops.softmax)
    return model.subgraph({}, {"scores": softmax.x}).for_training().with_weights_as_inputs()


def compile_step(network: pir.Program, state: dict) -> pir.runtime.Model:
    """Takes a batch, a rate and the state, which it updates. Gives the loss and the accuracy."""

    def loss(image: Tensor, label: Tensor, weights: Tensors, running: Tensors) -> list[Tensor]:
        outputs = dict(zip(network.main.outputs, network(image, **weights, **running), strict=True))
        losses = ops.cross_entropy_with_softmax(outputs["scores"], label[:, None])[1]
        accuracy = (ops.argmax(outputs["scores"], 1) == label).astype("float32").mean()
        return [losses.mean(), accuracy, *(outputs[f"running.{name}"] for name in running)]

    parts = {part: state[part] for part in ("weights", "running")}
    program = pir.trace(loss, image=IMAGES, label=LABELS, **parts)
    gradient = pir.grad(program, wrt="weights", auxiliary=True)

    def step(image: Tensor, label: Tensor, rate: Tensor, state: dict) -> dict:
        weights, mean, square, running = (state[part] for part in PARTS)
        results = iter(gradient(image, label, weights=weights, running=running))
        value, state["steps"] = next(results), state["steps"] + 1
        rate *= ops.sqrt(1 - 0.99 ** state["steps"]) / (1 - 0.9 ** state["steps"])
        for name, grad in zip(weights, results, strict=False):  # Adam
            mean[name] = 0.9 * mean[name] + 0.1 * grad
            square[name] = 0.99 * square[name] + 0.01 * grad * grad
            weights[name] -= rate * mean[name] / (ops.sqrt(square[name]) + 1e-8)
        accuracy = next(results)
        state["running"] = dict(zip(running, results, strict=True))
        return {"loss": value, "accuracy": accuracy, "next": state}

    program = pir.trace(step, image=IMAGES, label=LABELS, rate=pir.Input([]), state=state)
    return pir.compile(program, updates={"state": "next"}, seed=0)


def fresh_state(model: pir.Program, random: np.random.Generator) -> dict:
    """The weights, Adam's averages and count of steps, and batch norm's running statistics."""
    main, weights, running = model.main, {}, {}
    norms = main.ops(ops.batch_norm)
    ones = {x for norm in norms for x in (norm.scale, norm.variance)}
    statistics = {x for norm in norms for x in (norm.mean, norm.variance)}
    for name, x in main.parameters.items():
        spread = np.prod(x.shape[1:]) ** -0.5 * (x.ndim > 1)
        array = random.normal(x in ones, spread, x.shape).astype(np.float32)
        (running if x in statistics else weights)[name] = array
    mean, square = ({name: np.zeros_like(x) for name, x in weights.items()} for _ in range(2))
    parts = dict(zip(PARTS, (weights, mean, square, running), strict=True))
    return parts | {"steps": np.zeros((), np.float32)}


def main() -> None:
    pixels, labels = load_digits(return_X_y=True)
    images, count = (pixels / 16).astype(np.float32).reshape(-1, 1, 8, 8), len(labels) - HELD_OUT
    model, random = pir.load(Path(__file__).with_name("model")), np.random.default_rng(0)
    state = fresh_state(model, random)
    step = compile_step(for_training(model), state)

    for epoch in range(EPOCHS):
        rate = np.float32(0.005 * (1 + np.cos(np.pi * epoch / EPOCHS)))
        for batch in np.array_split(random.permutation(count), count // BATCH):
            loss, accuracy = step(images[batch], labels[batch], rate, state=state)
        print(f"epoch {epoch + 1}: loss {loss:.4f} and {accuracy:.0%} right in the last batch")

    model.weights.update(state["weights"] | state["running"])
    (probabilities,) = pir.compile(model)(images[count:])
    right = np.sum(probabilities.argmax(1) == labels[count:])
    print(f"{right} of {HELD_OUT} held-out digits are right")


if __name__ == "__main__":
    main()
