"""Cuts a classifier's last product and softmax off a program. This module needs the compiler."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import pir
from pir.graph.core.ops import pd
from pir.graph.core.templates import var
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import is_parameter
from pir.inference.lazy_softmax import Ending, ModelWithEndings
from pir.ir import dtypes, functions
from pir.ir.context import session
from pir.runtime import Model
from pir.runtime.artifact import Artifact

# Fewer are not worth another call. More could not be counted in float32.
_CLASSES = range(1024, 2**24)

_POWERS = pd.exp(var.logits - pd.max(var.logits, var.axis, True))
_SOFTMAXES = (
    pd.softmax(var.logits, var.axis),
    _POWERS * (1 / pd.sum(_POWERS, var.axis, keepdim=True)),  # as ONNX's is imported
)


class _Cut(NamedTuple):
    classes: int
    features: Tensor
    logits: Tensor
    probabilities: Tensor


def compile_apart(
    program: pir.Program, build: Callable[[pir.Program], Artifact], threads: int | None
) -> Model | None:
    """A model whose large softmaxes are lazy, or None if the program ends in none."""
    body = program.clone()
    outputs = enumerate(body.main.outputs.values())
    if not (cuts := {at: cut for at, output in outputs if (cut := _cut_before(output))}):
        return None
    tails = {at: _tails(body, cut) for at, cut in cuts.items()}
    with session():
        main = functions.main_function(body.module.operation)
        for at, cut in cuts.items():
            functions.terminator(functions.body(main)).operands[at] = cut.features.value
        functions.update_type(main)
    artifact = build(body)
    if any(artifact.outputs[at].squeezed for at in cuts):  # the features' rank would vary by call
        return None
    endings = {
        at: Ending(cuts[at].classes, Model(build(whole), threads), Model(build(best), threads))
        for at, (whole, best) in tails.items()
    }
    return ModelWithEndings(artifact, threads, endings)


def _cut_before(output: Tensor) -> _Cut | None:
    """For `softmax(features @ weights + bias)` over the last axis. The bias is optional."""
    if not output.op or output.dtype is not dtypes.float32 or output.rank < 2:
        return None
    if not isinstance(classes := output.shape[-1], int) or classes not in _CLASSES:
        return None
    found = next((each for form in _SOFTMAXES for each in form.matches(output.op, {})), None)
    if not found or not _is_last(found["axis"], output.rank):
        return None
    product = logits = found["logits"]
    if add := logits.made_by(pd.add):
        product, bias = (add.y, add.x) if _is_weight(add.x) else (add.x, add.y)
        if not _is_weight(bias):
            return None
    matmul = product.made_by(pd.matmul)
    if not matmul or not _is_weight(matmul.y) or matmul.x.dtype is not output.dtype:
        return None
    keeps_rows = not matmul.transpose_x and matmul.x.shape[:-1] == output.shape[:-1]
    return _Cut(classes, matmul.x, logits, output) if keeps_rows else None


def _is_last(axis: int | Tensor, rank: int) -> bool:
    named = axis.constant if isinstance(axis, Tensor) else axis
    return named is not None and np.ravel(named).tolist() in ([-1], [rank - 1])


def _is_weight(x: Tensor) -> bool:
    return x.constant is not None or is_parameter(x.value)


def _tails(program: pir.Program, cut: _Cut) -> tuple[pir.Program, pir.Program]:
    """The programs of an `Ending`."""
    whole = program.subgraph({"features": cut.features}, {"probabilities": cut.probabilities})
    product = program.subgraph({"features": cut.features}, {"logits": cut.logits})

    def best(features: Tensor) -> list[Tensor]:
        (logits,) = product(features)
        most = logits.max(-1, keepdims=True)
        probability = 1 / pd.exp(logits - most).sum(-1, keepdims=True)
        places = pd.where(logits == most, np.arange(cut.classes, dtype=np.float32), cut.classes)
        # Since one result reads the other, all three reductions are one kernel, row by row.
        place = pd.where(probability == probability, places.min(-1, keepdims=True), -1)
        return [place, probability]

    shape = [size if isinstance(size, int) else str(size) for size in cut.features.shape]
    return whole, pir.trace(best, features=pir.Input(shape))
