"""Brings a module from any point of the pipelines, or in upstream's dialects, back to their start.

No pass undoes earlier work. What is done already stays in the module as kernels, launchers or entry
points, which the passes leave alone, and only the host function goes through them again.
"""

from collections.abc import Callable, Sequence

import numpy as np
from mlir import ir

from pir.contract import weights as lowered
from pir.contract.backends import GPU, USES_GPU
from pir.contract.signature import KERNEL
from pir.errors import Error, check
from pir.frontend.program import Program
from pir.graph.core.kernel_calls import called_kernel, keep_outlined
from pir.graph.passes.hoisting import Weights, run_hoisted
from pir.graph.passes.parameters import create_parameter, hoisted_in, name_of, parameters_in
from pir.graph.raising.to_cinn import functions_to_raise, raise_upstream_ops
from pir.ir import cloning, dtypes, functions
from pir.ir.context import session
from pir.ir.locations import errors_at
from pir.ir.passes import INLINING, run_pipeline
from pir.kernel.core import abi
from pir.runtime import Model
from pir.runtime.artifact import Artifact

_ENTRY = "pir.entry"  # on a host function that stands for an entry point: its name


def resume(program: Program, backend: str, check_accuracy: bool) -> None:
    """Leaves host functions of `pd` and `cinn` ops, and adds large constants to the weights."""
    module = program.module.operation
    kernels, entries = _kernels_in(module), lowered.entry_points(module)
    if check_accuracy and (entries or any("no_inline" not in k.attributes for k in kernels)):
        raise Error(
            "the program is past cinn, so it has no fusions whose accuracy could be checked"
        )
    if USES_GPU in module.attributes and backend != GPU:
        raise Error("the program has been scheduled for a GPU, so it needs a cuda target")
    if not entries and not functions.defined_in(module) and abi.ENTRY in ir.SymbolTable(module):
        raise Error(
            f"@{abi.ENTRY} lacks {lowered.HOST_FUNCTION}, which says what it takes and gives"
        )
    for kernel in kernels:
        keep_outlined(kernel)
    for entry in [] if functions.defined_in(module) else entries:
        with errors_at(entry), entry.location:
            _add_stand_in(entry)
    if entries:
        module.verify()  # since the attributes that the stand-ins came from may have been edited
    if functions_to_raise(module):
        run_pipeline(program.module, *INLINING)  # the body of a linalg op may call functions
        raise_upstream_ops(module, program.weights)


def is_stand_in(function: ir.Operation) -> bool:
    """Whether the function's code is settled, since it has been lowered to the LLVM dialect."""
    return _ENTRY in function.attributes


def keep_only(module: ir.Module, function: ir.Operation) -> None:
    """Erases the other host functions, and the code that only they reach."""
    for other in hoisted_in(module.operation):
        if other != function:
            other.erase()
    entry = function.attributes.get(_ENTRY)
    if entry is None and not _kernels_in(module.operation):
        return
    calls = (op for op in functions.nested_operations(function) if op.name == "func.call")
    launchers = {abi.launcher_name(kernel) for kernel in filter(None, map(called_kernel, calls))}
    roots = launchers if entry is None else {entry.value}
    has_gpu = USES_GPU in module.operation.attributes
    for operation in (view.operation for view in module.body.operations):
        # The runtime finds the emulator's kernels by name, and they alone are not hidden.
        is_exported = operation.name != "llvm.func" or not _is_internal(operation)
        is_kept = operation == function or (has_gpu and is_exported)
        name = operation.attributes.get("sym_name")
        if name is not None and name.value not in roots and not is_kept:
            operation.attributes["sym_visibility"] = ir.StringAttr.get("private")
    run_pipeline(module, "symbol-dce")


def prepare_weights(
    module: ir.Module, weights: Weights, build: Callable[[Program], Artifact]
) -> Weights:
    """Gives all weights by name. A hoisted function that has left `cinn` is compiled and called."""
    with session():
        hoisted = hoisted_in(module.operation)
        names = [functions.symbol_name(each) for each in hoisted if _calls_code(each)]
    if names:
        weights = dict(weights)
        for name in names:
            with session():
                program = _as_program(module, name, weights)
            model = Model(build(program), threads=1)
            for output, array in zip(model.outputs, model(), strict=True):
                weights[output.name] = array.view(dtypes.as_dtype(output.dtype).numpy).copy()
    with session():
        if names:
            module = cloning.clone_module(module)
            for function in filter(_calls_code, hoisted_in(module.operation)):
                function.erase()
        return run_hoisted(module.operation, weights)


def _kernels_in(module: ir.Operation) -> list[ir.Operation]:
    """Those that have been scheduled are declarations."""
    return [op.operation for op in functions.body(module).operations if KERNEL in op.attributes]


def _calls_code(function: ir.Operation) -> bool:
    return any(op.name == "func.call" for op in functions.nested_operations(function))


def _is_internal(function: ir.Operation) -> bool:
    is_hidden = getattr(function.attributes.get("visibility_"), "value", 0) != 0
    return is_hidden or lowered.HOST_FUNCTION in function.attributes


def _add_stand_in(entry: ir.Operation) -> None:
    """A host function with the entry point's inputs, weights and results, which does no work."""
    stated, name = lowered.host_function_of(entry), functions.symbol_name(entry)
    signature = stated["function_type"].value
    notes = stated | {_ENTRY: ir.StringAttr.get(name)}
    with ir.InsertionPoint(entry):
        function = ir.Operation.create("func.func", attributes=notes, regions=1).operation
    with ir.InsertionPoint(function.regions[0].blocks.append(*signature.inputs)):
        loaded = [create_parameter(w.name, w.type, **w.notes) for w in lowered.loaded_by(entry)]
        call = _call_declared(f"{name}.code", loaded, signature.results, before=entry)
        ir.Operation.create("func.return", [], list(call.results))


def _call_declared(
    name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type], before: ir.Operation
) -> ir.Operation:
    signature = ir.FunctionType.get([value.type for value in operands], results)
    declaration = {
        "sym_name": ir.StringAttr.get(name),
        "sym_visibility": ir.StringAttr.get("private"),
        "function_type": ir.TypeAttr.get(signature),
    }
    ir.Operation.create(
        "func.func", attributes=declaration, regions=1, ip=ir.InsertionPoint(before)
    )
    callee = {"callee": ir.FlatSymbolRefAttr.get(name)}
    return ir.Operation.create("func.call", list(results), list(operands), callee)


def _as_program(whole: ir.Module, name: str, weights: Weights) -> Program:
    """A program for this machine's CPU whose main function is a hoisted one."""
    module = cloning.clone_module(whole)
    notes, symbols = module.operation.attributes, ir.SymbolTable(module.operation)
    function = symbols[name].operation
    check(not len(functions.body(function).arguments), f"@{name} is hoisted, but has arguments")
    functions.main_function(module.operation).erase()
    if USES_GPU in notes:
        del notes[USES_GPU]
    keep_only(module, function)
    del function.attributes[functions.HOISTED]
    if (entry_name := function.attributes.get(_ENTRY)) is not None:
        entry = ir.SymbolTable(module.operation)[entry_name.value].operation
        entry.attributes["sym_name"] = function.attributes[_ENTRY] = ir.StringAttr.get(abi.ENTRY)
        notes[abi.WEIGHTS] = entry.attributes[abi.WEIGHTS]
    given = {}
    for parameter in parameters_in(function):
        if (key := name_of(parameter)) in weights:
            type, weight = parameter.result.type, weights[key]
            # What another rank holds leads only to weights that this rank never reads.
            absent = np.zeros(type.shape, dtypes.as_dtype(type.element_type).numpy)
            given[key] = absent if weight is None else weight
    return Program(module, given)
