"""`pir-compile`: from a model to a `.pirx` file."""

import argparse
from pathlib import Path

from pir.cli import contents, sampling
from pir.cli.command import Command, compiler_options
from pir.cli.progress import progress_bar
from pir.cli.shapes import load_with_shapes
from pir.driver.compiler import PHASES, write_artifacts
from pir.errors import Error, check
from pir.runtime import pirx
from pir.runtime.artifact import Artifact


def main() -> None:
    command = Command(
        "pir-compile",
        description="Compiles a model once, for every input size, and says what the file holds.",
    )
    command.add_argument(
        "model",
        help="a Paddle model or its folder, a .onnx or .mlir file, or a .pirx file to describe",
    )
    command.add_argument("-o", "--output", metavar="MODEL.pirx")
    command.add_shape_option()
    command.add_compiler_options()
    sampling.add_options(command)
    with command.running() as options:
        if options.model.endswith(".pirx"):
            check(
                options == command.parse_args(["--", options.model]),
                f"{options.model} is compiled already, and options need the program",
            )
            artifact = pirx.read(options.model, map_weights=True)
        else:
            artifact = _compile(options)
        print(*contents.describe(artifact), sep="\n")


def _compile(options: argparse.Namespace) -> Artifact:
    check(options.output is not None, "the following arguments are required: -o/--output")
    if Path(options.output).suffix != ".pirx":
        raise Error(f"the output must be a .pirx file, not '{options.output}'")
    program, shapes = load_with_shapes(options.model, options.shape)
    choices = compiler_options(options)
    if options.sample or options.tolerance is not None:
        program = sampling.within_tolerance(program, shapes, options)
        choices["precision"] = "float32"  # for the layers that are left
    with progress_bar(PHASES) as show:
        return write_artifacts(
            program,
            options.output,
            **choices,
            shapes=shapes,
            on_phase=lambda phase, module: show(phase),
        )
