"""`pir-opt`: upstream's `mlir-opt` driver, with our dialects and passes."""

import argparse
import os
import runpy
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import pir.driver.pipelines  # noqa: F401
from pir.cli.command import Command
from pir.errors import Error
from pir.formats import mlir as mlir_format
from pir.formats import safetensors
from pir.frontend.passes import tracing_patterns
from pir.frontend.program import load
from pir.frontend.weights import with_weights
from pir.graph.passes.parameters import weights_to_save
from pir.ir import native
from pir.ir.context import session
from pir.runtime.files import in_file, map_file


def main() -> None:
    command = _command()
    options, upstream = command.parse_known_args()
    if "--help" in upstream:
        print(command.format_help(), flush=True)
    for path in options.load:
        try:
            runpy.run_path(path)
        except (Error, OSError) as error:
            command.error(f"--load {path}: {error}")
    try:
        weights, metadata = _read_weights(options.weights) if options.weights else (None, {})
    except Error as error:
        command.error(str(error))
    with ExitStack() as stack:
        if options.trace_patterns:
            stack.enter_context(tracing_patterns())
        if weights is not None:
            stack.enter_context(with_weights(weights))
        status = native.run_opt([sys.argv[0], *upstream])
    if status == 0 and weights is not None and (output := _output_file(upstream)):
        try:
            _write_weights(output, weights, metadata)
        except Error as error:
            print(f"pir-opt: error: {error}", file=sys.stderr, flush=True)
            status = 1
    sys.stdout.flush()
    os._exit(status)  # as `run_opt` requires


def _command() -> Command:
    """The options that upstream's driver does not have."""
    command = Command("pir-opt", add_help=False, allow_abbrev=False, usage=argparse.SUPPRESS)
    command.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="FILE.py",
        help="run a file first, whose passes become flags and whose ops become known",
    )
    command.add_argument(
        "--weights",
        metavar="MODEL",
        help="give passes the weights of a model or .safetensors file, and save them beside -o",
    )
    command.add_argument(
        "--trace-patterns", action="store_true", help="tell which rewrite pattern fires where"
    )
    return command


def _read_weights(path: str) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    if Path(path).suffix == safetensors.SUFFIX:
        return safetensors.read(Path(path), needed=())
    model = load(path)
    return model.weights, model.metadata


def _output_file(upstream: list[str]) -> Path | None:
    """What upstream's `-o` names, if that is an ordinary file."""
    for argument, following in zip(upstream, [*upstream[1:], ""], strict=True):
        flag, equals, value = argument.partition("=")
        if flag in ("-o", "--o"):
            name = value if equals else following
            return Path(name) if name != "-" and Path(name).is_file() else None
    return None


def _write_weights(output: Path, weights: dict[str, np.ndarray], metadata: dict[str, str]) -> None:
    """Saves those that the output still names, where `pir.load` will look for them."""
    with in_file(output):
        source = bytes(map_file(output))
    with session():
        module = mlir_format.parse(source, str(output))
        mlir_format.write_weights(output, weights_to_save(module.operation, weights), metadata)
