"""`pir-opt`: upstream's `mlir-opt` driver, with our dialects and passes."""

import argparse
import runpy
import sys
from contextlib import nullcontext

import pir.driver.pipelines  # noqa: F401
from pir.cli.command import Command
from pir.errors import Error
from pir.frontend.passes import tracing_patterns
from pir.ir import native


def main() -> None:
    command = Command("pir-opt", add_help=False, allow_abbrev=False, usage=argparse.SUPPRESS)
    command.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="FILE.py",
        help="run a file first, whose passes become flags and whose ops become known",
    )
    command.add_argument(
        "--trace-patterns", action="store_true", help="tell which rewrite pattern fires where"
    )
    options, upstream = command.parse_known_args()
    if "--help" in upstream:
        print(command.format_help(), flush=True)
    for path in options.load:
        try:
            runpy.run_path(path)
        except (Error, OSError) as error:
            command.error(f"--load {path}: {error}")
    with tracing_patterns() if options.trace_patterns else nullcontext():
        native.run_opt([sys.argv[0], *upstream])
