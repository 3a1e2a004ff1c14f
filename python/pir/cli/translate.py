"""`pir-translate`: between Paddle's model files and MLIR."""

import codecs
import sys
from pathlib import Path

import pir
from pir.cli.command import Command
from pir.cli.shapes import Shapes, parse_shapes
from pir.errors import check
from pir.runtime.model_files import find_model, is_mlir, is_protobuf

_STREAM = "-"


def main() -> None:
    command = Command(
        "pir-translate",
        description="Translates a Paddle or ONNX model to MLIR, or MLIR to a Paddle model.",
        epilog="A file gets its weights beside it. Standard input and output carry no weights.",
    )
    command.add_argument(
        "input",
        nargs="?",
        default=_STREAM,
        help="a Paddle model or its folder, or an ONNX or MLIR file",
    )
    command.add_argument(
        "-o", "--output", default=_STREAM, help="a .json, .mlir or .mlirbc file to write"
    )
    command.add_argument("--weights", metavar="MODEL", help="take the weights from this model")
    command.add_argument(
        "--mlir-print-debuginfo", action="store_true", help="print locations on standard output"
    )
    command.add_argument(
        "--to-upstream",
        action="store_true",
        help="write linalg that needs only upstream MLIR, with the weights as constants",
    )
    command.add_shape_option()
    with command.running() as options:
        program, is_from_paddle = _read(options.input, parse_shapes(options.shape))
        if options.weights:
            donor = pir.load(options.weights)
            program = pir.Program(program.module, donor.weights, donor.metadata)
        if options.to_upstream:
            _export(program, options.output, options.mlir_print_debuginfo)
        elif options.output == _STREAM:
            sys.stdout.buffer.write(_text(program, is_from_paddle, options.mlir_print_debuginfo))
        else:
            program.save(options.output)


def _read(name: str, shapes: Shapes) -> tuple["pir.Program", bool]:
    from pir.formats import mlir as mlir_format  # late, so that --help is instant
    from pir.formats import paddle as paddle_format
    from pir.ir.context import session

    if name != _STREAM:
        return pir.load(name, shapes=shapes), not is_mlir(find_model(Path(name)))
    source = sys.stdin.buffer.read()
    is_json = source.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
    is_paddle = is_json or is_protobuf(source)
    with session():
        if is_paddle:
            return pir.Program(paddle_format.parse(source, "<stdin>", shapes), {}), True
        check(not shapes, "the types in MLIR cannot be replaced by --shape")
        return pir.Program(mlir_format.parse(source, "<stdin>"), {}), False


def _export(program: "pir.Program", output: str, with_locations: bool) -> None:
    from pir.driver.export import to_upstream

    is_named_well = output == _STREAM or is_mlir(Path(output))
    check(is_named_well, f"--to-upstream writes a .mlir or .mlirbc file, not '{output}'")
    exported = pir.Program(to_upstream(program), {})
    if output == _STREAM:
        sys.stdout.buffer.write(_text(exported, True, with_locations))
        return
    from pir.formats import mlir as mlir_format
    from pir.ir.context import session

    with session():
        mlir_format.write_module(Path(output), exported.module)


def _text(program: "pir.Program", as_mlir: bool, with_locations: bool) -> bytes:
    from pir.formats import paddle as paddle_format
    from pir.ir.context import session

    with session():
        if as_mlir:
            return program.module.operation.get_asm(binary=True, enable_debug_info=with_locations)
        return paddle_format.serialize(program.module) + b"\n"
