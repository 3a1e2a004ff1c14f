"""The `--shape` option."""

import re
from collections.abc import Sequence
from pathlib import Path

import pir
from pir.cli.command import assignments
from pir.errors import Error
from pir.runtime.model_files import find_model, is_mlir

Shapes = dict[str, list[int | None]]


def parse_shapes(options: Sequence[str]) -> Shapes:
    return {name: _shape(text) for name, text in assignments(options, "x=?x3x224x224").items()}


def load_with_shapes(model: str, options: Sequence[str]) -> tuple["pir.Program", Shapes]:
    """Loads a model, and gives the shapes that `compile` must still apply.

    A Paddle model is imported with them. An MLIR file's types are fixed, so its sizes can only be
    specialised.
    """
    shapes = parse_shapes(options)
    if is_mlir(find_model(Path(model))):
        return pir.load(model), shapes
    return pir.load(model, shapes=shapes), {}


def _shape(text: str) -> list[int | None]:
    sizes = text.split("x")
    if not all(re.fullmatch(r"[0-9]{1,9}|\?", size) for size in sizes):
        raise Error(f"expected a shape like ?x3x224x224, not '{text}'")
    return [None if size == "?" else int(size) for size in sizes]
