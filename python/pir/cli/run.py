"""`pir-run`: calls a model once, or many times to measure it. A `.pirx` file needs no MLIR."""

import argparse
import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import pir
from pir.cli import arrays, measuring
from pir.cli.command import Command, assignments, compiler_options
from pir.cli.crowding import Crowding
from pir.cli.progress import progress_bar
from pir.cli.shapes import load_with_shapes
from pir.errors import Error
from pir.runtime import Model
from pir.runtime.artifact import Input, Output
from pir.runtime.files import atomic_write

if TYPE_CHECKING:
    from pir.driver.report import Graph, Peaks

_ONLY_FOR_A_CPU = "--report only describes models for a CPU"


def main() -> None:
    with _command().running() as options:
        _check_options(options)
        given = assignments(options.inputs, "x=image.npy or x=1x3x224x224xf32")
        seed = options.seed or 0
        inputs = {name: arrays.obtain(name, text, seed) for name, text in given.items()}
        if options.model.endswith(".pirx"):
            _run(_load_compiled(options), inputs, options)
        else:
            _compile_and_run(inputs, options)


def _check_options(options: argparse.Namespace) -> None:
    if options.output is not None and not options.output.endswith(".npy"):
        raise Error(f"the output must be a .npy file, not '{options.output}'")
    if options.report is not None and not options.report.endswith(".html"):
        raise Error(f"the report must be an .html file, not '{options.report}'")
    if options.report and not (options.target or "cpu").startswith("cpu"):
        raise Error(_ONLY_FOR_A_CPU)
    if options.report and "," in (options.target or ""):
        raise Error("--report describes the code for one CPU, but the target names several")
    if options.seed and options.seed < 0:
        raise Error(f"the seed must not be negative, but is {options.seed}")


def _load_compiled(options: argparse.Namespace) -> Model:
    for_compiler = "target", "shape", "plain", "no_winograd", "precision", "weights", "update"
    for name in (*for_compiler, "check_accuracy"):
        if getattr(options, name):
            flag = name.replace("_", "-")
            raise Error(f"{options.model} is compiled already, and --{flag} needs the program")
    if options.report and not _has_compiler():
        raise Error("--report needs all of pir; pir-runtime alone has --profile")
    model = pir.runtime.load(options.model, options.threads, seed=options.seed)
    if options.report and model._artifact.gpu:
        raise Error(_ONLY_FOR_A_CPU)
    return model


def _compile_and_run(inputs: Mapping[str, np.ndarray], options: argparse.Namespace) -> None:
    program, shapes = load_with_shapes(options.model, options.shape)
    from pir.driver import compiler, report  # late: a .pirx file needs no compiler

    graph = report.Graph({name: array.shape for name, array in inputs.items()})
    with progress_bar(compiler.PHASES) as show:

        def begin(phase: str, module: Any) -> None:
            show(phase)
            if options.report:
                graph.record(phase, module)

        artifact = compiler.build_artifact(
            program,
            **compiler_options(options),
            shapes=shapes,
            check_accuracy=options.check_accuracy,
            on_phase=begin,
            reuse=not options.report,  # which must see every phase
        )
    _run(Model(artifact, options.threads, seed=options.seed), inputs, options, graph)


def _run(
    model: Model,
    inputs: Mapping[str, np.ndarray],
    options: argparse.Namespace,
    graph: "Graph | None" = None,
) -> None:
    inputs = {name: x.copy() if name in model.updated else x for name, x in inputs.items()}
    updated = [spec for spec in model.inputs if spec.name in model.updated]
    outputs = model(**inputs) + [inputs[spec.name] for spec in updated]
    specs: list[Input | Output] = [*model.outputs, *updated]
    for spec, array in zip(specs, outputs, strict=True):
        print(f"{spec.name}: {arrays.summary(array, spec.dtype)}")
    if options.output:
        _write(options.output, outputs)
    del outputs  # so that later calls reuse their memory, as in a server
    if options.benchmark or options.profile or options.report:
        _measure(model, inputs, options, graph)


def _measure(
    model: Model,
    inputs: Mapping[str, np.ndarray],
    options: argparse.Namespace,
    graph: "Graph | None",
) -> None:
    conditions, crowding = measuring.conditions(model, inputs), Crowding(model.threads)
    print(*conditions, sep="\n")
    if options.benchmark:
        with crowding.watching():
            print(measuring.benchmark(model, inputs))
    if options.profile or options.report:
        with crowding.watching():
            profiles = measuring.take_profiles(model, inputs)
        peaks = _peaks(model, crowding)
    if options.profile:
        print(measuring.profile_table(profiles))
        if peaks:
            print(
                f"peaks: {peaks.operations / 1e9:.0f} GFLOP/s (a float32 matrix product in the "
                f"cache), {peaks.main_memory / 1e9:.0f} GB/s (a pass over main memory)"
            )
        elif not model._artifact.gpu:
            print("peaks: not measured, since that needs all of pir")
    if crowding.warning:
        print(f"warning: {crowding.warning}")  # beside the figures, wherever they are sent
    if options.report:
        from pir.driver.report import render

        assert peaks
        title, profile = Path(options.model).resolve().name, measuring.typical(profiles)
        library = model._artifact.library
        page = render(title, conditions, profile, peaks, crowding.warning, graph, library)
        with atomic_write(options.report) as file:
            file.write(page.encode())


def _peaks(model: Model, crowding: Crowding) -> "Peaks | None":
    if model._artifact.gpu or not _has_compiler():
        return None
    from pir.cli import peaks

    return peaks.measure(model, crowding)


def _has_compiler() -> bool:
    return all(map(importlib.util.find_spec, ("pir.driver", "mlir")))


def _command() -> Command:
    command = Command("pir-run", description="Runs a model, and summarises its outputs.")
    add = command.add_argument
    add("model", help="a Paddle model or its folder, or a .onnx, .mlir or .pirx file")
    add("inputs", nargs="*", default=[], help="x=image.npy, or x=1x3x224x224xf32 for random data")
    add("-o", "--output", metavar="OUT.npy", help="several outputs go to OUT.0.npy, OUT.1.npy, ...")
    add(
        "--seed",
        type=int,
        help="of the random inputs (default: 0) and of random ops (default: none)",
    )
    add("--threads", type=int, help="default: every core that the process may use")
    add("--benchmark", action="store_true", help="time whole calls")
    add("--profile", action="store_true", help="time each kernel")
    add("--report", metavar="OUT.html", help="write a page with the graph, its times and its code")
    add("--check-accuracy", action="store_true", help="compare each fusion with the plain path")
    command.add_shape_option()
    command.add_compiler_options()
    return command


def _write(path: str, outputs: Sequence[np.ndarray]) -> None:
    for position, array in enumerate(outputs):
        numbered = f"{path.removesuffix('.npy')}.{position}.npy"
        arrays.write(path if len(outputs) == 1 else numbered, array)
