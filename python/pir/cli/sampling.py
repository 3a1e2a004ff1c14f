"""The options of `pir-compile` that hold low precision to a tolerance on samples."""

import argparse
from collections.abc import Mapping, Sequence

from pir.cli import arrays
from pir.cli.command import assignments
from pir.driver.sensitivity import Search
from pir.errors import check
from pir.frontend.program import Program

_DEFAULT_TOLERANCE = 0.02


def add_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--sample",
        action="append",
        nargs="+",
        default=[],
        metavar="NAME=FILE.npy",
        help="the inputs of one call, on which to measure what --precision loses; may be repeated",
    )
    command.add_argument(
        "--tolerance",
        type=float,
        help=f"the relative error that outputs may have on the samples ({_DEFAULT_TOLERANCE})",
    )


def within_tolerance(
    program: Program, shapes: Mapping[str, Sequence[int | None]], options: argparse.Namespace
) -> Program:
    """Prints each layer's error, and gives the program with all but the worst ones narrow."""
    tolerance = _DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance
    check(options.sample, "--tolerance needs a --sample")
    check(options.precision not in (None, "float32"), "--sample needs a lower --precision")
    check(tolerance >= 0, f"the tolerance must not be negative, but is {tolerance}")
    samples = [
        {
            name: arrays.obtain(name, source, seed)
            for name, source in assignments(each, "x=a.npy").items()
        }
        for seed, each in enumerate(options.sample)
    ]
    target, winograd = options.target or "cpu", not options.no_winograd
    search = Search(program, samples, options.precision, target, shapes, winograd)
    layers = search.layers()
    for layer in layers:
        print(f"{layer.error:8.2%}  {layer.place}")
    kept = len(layers)
    for count, error_of_outputs in search.trials(layers, tolerance):
        print(f"with the worst {count} in float32, the outputs differ by {error_of_outputs:.2%}")
        kept = count if error_of_outputs <= tolerance else kept
    print(f"{len(layers) - kept} of these {len(layers)} layers run in {options.precision}")
    return search.narrowed(layers[:kept])
