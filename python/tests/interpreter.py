"""Runs a program's primitives with NumPy, which is many times quicker than compiling it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pir.graph.cinn.primitive import Kind
from pir.graph.core.analysis import Analysis
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import call_by_name, cinn, definition_of
from pir.graph.core.requirements import Requirement
from pir.graph.core.tensor import Tensor
from pir.graph.passes.hoisting import run_hoisted
from pir.ir import dtypes, functions
from pir.ir.context import session
from pir.ir.passes import run_pipeline


class Uninterpretable(Exception):
    """The program has a primitive without a NumPy form."""


def interpreted(program):
    """A function like a compiled model. The program is decomposed with its sizes still open."""
    module = program.clone().module
    with session():
        run_pipeline(module, "pd-expand", "pd-to-cinn")
        weights = run_hoisted(module.operation, program.weights)
        for operation in functions.nested_operations(module.operation):
            definition = definition_of(operation.name)
            if definition and not _has_numpy_form(definition):
                raise Uninterpretable(operation.name)

    def run(*inputs):
        with session():
            entry = functions.body(functions.main_function(module.operation))
            return [x.data for x in _Run(weights).block(entry, map(_tensor, inputs))]

    return run


def _tensor(array, dtype=None):
    array = np.asarray(array)
    dtype = dtype or dtypes.as_dtype(array.dtype)
    return Tensor(array.shape, dtype, array.astype(dtype.numpy, copy=False))


class _Run(Analysis):
    """An analysis that knows every element."""

    def __init__(self, weights):
        super().__init__()
        self.weights = weights

    def block(self, block, arguments):
        self.facts.update(zip(block.arguments, arguments, strict=True))
        self.visit_block(block)
        return [self[value] for value in functions.terminator(block).operands]

    def visit_op(self, op):
        if op.definition is cinn.require:
            assert Requirement(op.relation, *op.sizes).verdict(), op.message
            return
        if op.definition is cinn.read_size:
            op.results = [int(op.x.data.flat[op.position])]
        else:
            infer(op)
        if isinstance(op.out, Tensor) and op.out.data is None:
            op.results = [_tensor(_compute(op), op.out.dtype)]
        self.facts.update(zip(op.operation.results, op.results, strict=True))

    def visit_other(self, operation):
        operands = [self[value] for value in operation.operands]
        match operation.name:
            case "pd.parameter":
                results = [_tensor(self.weights[operation.attributes["parameter_name"].value])]
            case "tensor.extract":
                results = operands[:1]
            case "scf.if":
                results = self.block(functions.body(operation, int(not operands[0].data)), [])
            case "scf.while":
                while (results := self.block(functions.body(operation), operands)).pop(0).data:
                    operands = self.block(functions.body(operation, 1), results)
            case _:
                return super().visit_other(operation)
        self.facts.update(zip(operation.results, results, strict=True))


def _has_numpy_form(definition):
    is_size = definition.rules.kind is Kind.HOST or definition is cinn.from_sizes
    return is_size or definition.rules.evaluate or definition in _OTHERS


def _compute(op):
    if op.definition.rules.evaluate:
        return op.definition.rules.compute(op, lambda x: x.data)
    arrays = {name: getattr(given, "data", given) for name, given in op.args.items()}
    return call_by_name(_OTHERS[op.definition], arrays, op)


def _windows(x, window, strides, dilations):
    """[batch, space..., channels, window...]"""
    spans = [(width - 1) * step + 1 for width, step in zip(window, dilations, strict=True)]
    steps = (1, *strides, 1, *dilations)
    view = sliding_window_view(x, spans, range(1, x.ndim - 1))
    return view[tuple(slice(None, None, step) for step in steps)]


def _conv(x, filter, strides, dilations, groups):
    images = np.split(_windows(x, filter.shape[:-2], strides, dilations), groups, x.ndim - 1)
    filters = np.split(np.moveaxis(filter, -2, 0), groups, -1)
    parts = [np.tensordot(a, b, x.ndim - 1) for a, b in zip(images, filters, strict=True)]
    return np.concatenate(parts, -1)


def _pool(x, kind, window, strides):
    view = _windows(x, window, strides, [1] * len(window))
    return getattr(view, kind)(tuple(range(x.ndim, view.ndim)))


_OTHERS = {
    cinn.conv: _conv,
    cinn.pool: _pool,
    cinn.solve: lambda x, y: np.linalg.solve(x, y),
    cinn.as_complex: lambda x: x @ [1, 1j],
    cinn.copy: lambda x: x,
}
