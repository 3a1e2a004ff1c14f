"""`pir-compile`: from a model to a `.pirx` file."""

from pathlib import Path

from pir.cli import sampling
from pir.cli.command import Command, compiler_options
from pir.cli.progress import progress_bar
from pir.cli.shapes import load_with_shapes
from pir.driver.compiler import PHASES, write_artifacts
from pir.errors import Error


def main() -> None:
    command = Command("pir-compile", description="Compiles a model once, for every input size.")
    command.add_argument("model", help="a Paddle model or its folder, or a .onnx or .mlir file")
    command.add_argument("-o", "--output", required=True, metavar="MODEL.pirx")
    command.add_shape_option()
    command.add_compiler_options()
    sampling.add_options(command)
    with command.running() as options:
        if Path(options.output).suffix != ".pirx":
            raise Error(f"the output must be a .pirx file, not '{options.output}'")
        program, shapes = load_with_shapes(options.model, options.shape)
        choices = compiler_options(options)
        if options.sample or options.tolerance is not None:
            program = sampling.within_tolerance(program, shapes, options)
            choices["precision"] = "float32"  # for the layers that are left
        with progress_bar(PHASES) as show:
            artifact = write_artifacts(
                program,
                options.output,
                **choices,
                shapes=shapes,
                on_phase=lambda phase, module: show(phase),
            )
        for each in artifact.gpu.on_cpu if artifact.gpu else ():
            print(f"on the CPU: {' '.join([each.op, *each.layers])}: {each.reason}")
