"""`pir-compile`: from a model to a `.pirx` file."""

import re
from pathlib import Path

import pir
from pir.cli.command import Command, assignments
from pir.cli.progress import progress_bar
from pir.compiler import STAGES, write_artifacts
from pir.errors import Error


def main() -> None:
    command = Command("pir-compile", description="Compiles a model once, for every input size.")
    command.add_argument("model", help="a Paddle model's folder or .json file, or a .mlir file")
    command.add_argument("-o", "--output", required=True, metavar="MODEL.pirx")
    command.add_argument(
        "--shape",
        action="append",
        default=[],
        metavar="NAME=?x3x224x224",
        help="fix the sizes of an input; ? leaves one open",
    )
    command.add_compiler_options()
    with command.running() as options:
        if Path(options.output).suffix != ".pirx":
            raise Error(f"the output must be a .pirx file, not '{options.output}'")
        given = assignments(options.shape, "x=?x3x224x224")
        shapes = {name: _parse_shape(text) for name, text in given.items()}
        program = pir.load(options.model)
        with progress_bar(STAGES) as show:
            artifact = write_artifacts(
                program,
                options.output,
                options.target or "cpu",
                shapes=shapes,
                optimize=not options.plain,
                winograd=not options.no_winograd,
                on_stage=lambda stage, module: show(stage),
            )
        for each in artifact.gpu.on_cpu if artifact.gpu else ():
            print(f"on the CPU: {' '.join([each.op, *each.layers])}: {each.reason}")


def _parse_shape(text: str) -> list[int | None]:
    sizes = text.split("x")
    if not all(re.fullmatch(r"[0-9]{1,9}|\?", size) for size in sizes):
        raise Error(f"expected a shape like ?x3x224x224, not '{text}'")
    return [None if size == "?" else int(size) for size in sizes]
