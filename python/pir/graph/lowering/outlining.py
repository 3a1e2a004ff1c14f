"""Makes a function of linalg ops from the primitives of one kernel. Equal kernels share one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from mlir import ir

from pir import symbolic
from pir.contract import signature as kernel_signature
from pir.contract.backends import CPU, GPU, set_backend, shared_backend
from pir.contract.boundaries import Boundary, create_boundary
from pir.contract.signature import Panels, SizeArgument
from pir.contract.targets import Target, set_target
from pir.graph.cinn.primitive import Kind, kind_of
from pir.graph.core import structured
from pir.graph.core.ops import Op, as_list, cinn
from pir.graph.core.tensor import Tensor
from pir.graph.passes import staging
from pir.ir import functions
from pir.ir.types import TensorSpec
from pir.symbolic import Atom, Expr, Size

# In the order of how much each says about a kernel that only moves data.
_VIEWS = (cinn.reshape, cinn.broadcast, cinn.slice, cinn.transpose, cinn.pad, cinn.concat)


@dataclass(frozen=True)
class KernelCall:
    kernel: str
    tensors: list[Tensor]
    sizes: list[Size]


class Outliner:
    def __init__(self, module: ir.Operation) -> None:
        self._module = module
        self.symbols = ir.SymbolTable(module)
        self._names: dict[object, str] = {}

    def outline(
        self, ops: Sequence[Op], outputs: Sequence[Tensor], target: Target | None
    ) -> KernelCall:
        made = {result for op in ops for result in op.results}
        used = [x for op in ops for x in op.tensors] + list(outputs)
        inputs = list(dict.fromkeys(x for x in used if x not in made))
        atoms = list(dict.fromkeys(symbolic.atoms_of(*_all_sizes(ops, inputs))))
        arguments = _size_arguments(atoms, ops, [*inputs, *made])
        placeholders = [symbolic.placeholder(i, None) for i in range(len(atoms))]
        backend = shared_backend(op.operation for op in ops if op.operation)
        body = _fingerprint(_Copy(atoms, placeholders), ops, inputs, outputs)
        key = backend, target, tuple(arguments), body
        if key not in self._names:
            # A GPU has no strips of rows, and so no use for their boundaries.
            boundaries = staging.boundaries(ops, outputs) if backend == CPU and ops[1:] else {}
            kernel = self._build(ops, inputs, outputs, atoms, arguments, boundaries, backend)
            if target:
                set_target(kernel, target)
            if any(kind_of(op) is Kind.OPAQUE for op in ops):
                kernel.attributes[kernel_signature.OPAQUE] = ir.UnitAttr.get()
            self._names[key] = self.symbols.insert(kernel).value  # renamed if the name is taken
        return KernelCall(self._names[key], inputs, [atom.expr for atom in atoms])

    def _build(
        self,
        ops: Sequence[Op],
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        atoms: Sequence[Atom],
        arguments: Sequence[SizeArgument],
        boundaries: Mapping[tuple[Op, int], Boundary],
        backend: str,
    ) -> ir.Operation:
        name = f"{_main_work(ops)}_{len(self._names)}"
        types = [*map(structured.signless, inputs), *[ir.IndexType.get()] * len(atoms)]
        with ir.InsertionPoint(functions.body(self._module)):
            kernel = functions.create_function(name, types, private=True)
        set_backend(kernel, backend)
        entry = functions.body(kernel)
        sizes = zip(arguments, entry.arguments[len(inputs) :], strict=True)
        symbols = [
            symbolic.placeholder(i, None if size.signed else 0, value)
            for i, (size, value) in enumerate(sizes)
        ]
        local = _Copy(atoms, symbols)
        for x, value in zip(inputs, entry.arguments, strict=False):
            local(x).value = value

        @cache
        def through(x: Tensor, boundary: Boundary | None) -> Tensor:
            if boundary is None:
                return x
            copy = Tensor(x.shape, x.dtype)
            copy.value = create_boundary(x.value, boundary)
            return copy

        with ir.InsertionPoint(entry):
            for op in ops:
                assert op.operation is not None
                with op.operation.location:
                    copy = local(op)
                    read = [through(x, boundaries.get((op, i))) for i, x in enumerate(copy.tensors)]
                    copy.args |= copy.operands_from(read)
                    _lower(copy, backend)
            ir.Operation.create("func.return", [], [local(x).value for x in outputs])
        work = local(sum(op.definition.rules.operations(op) for op in ops))
        taken, given = (
            [TensorSpec(local(x.shape), x.dtype) for x in xs] for xs in (inputs, outputs)
        )
        positions = {x: position for position, x in enumerate(inputs)}
        paired = {op.tensors[1] for op in ops if op.args.get("small_pairs")}
        for op in reversed(ops):  # and what those are made from
            paired.update(op.tensors if op.out in paired else ())
        packed = {
            positions[op.x]: Panels(
                op.x.shape[-1] // op.interleave, op.interleave, op.out in paired
            )
            for op in ops
            if op.definition is cinn.unpack and op.x in positions and op.x.size
        }
        kernel_signature.write(kernel, taken, arguments, given, work, packed)
        return kernel


class _Copy:
    """Copies ops and tensors into a kernel, where every atom of their sizes is an argument."""

    def __init__(self, atoms: Sequence[Atom], sizes: Sequence[Size]) -> None:
        self._sizes = dict(zip(atoms, sizes, strict=True))
        self._copies: dict[Tensor | Expr, Any] = {}

    def __call__(self, thing: Any) -> Any:
        if isinstance(thing, tuple):
            return tuple(map(self, thing))
        if isinstance(thing, Op):
            copy = Op(thing.definition, {name: self(value) for name, value in thing.args.items()})
            copy.results = list(map(self, thing.results))
            return copy
        if not isinstance(thing, Tensor | Expr):
            return thing
        if thing not in self._copies:
            self._copies[thing] = (
                Tensor(self(thing.shape), thing.dtype)
                if isinstance(thing, Tensor)
                else symbolic.substitute(thing, self._sizes)
            )
        return self._copies[thing]


def _main_work(ops: Sequence[Op]) -> str:
    """The op that a kernel is named after, in profiles and listings."""

    def weight(op: Op) -> tuple[int, ...]:
        kind = max(kind_of(op).value, Kind.ELEMENTWISE.value)  # so a gather can outweigh an add
        view = _VIEWS.index(op.definition) if op.definition in _VIEWS else -1
        return kind, op.definition.rules.cost, view

    return max(ops, key=weight).definition.schema.name if ops else "copy"


def _lower(op: Op, backend: str) -> None:
    if all(result.size == 0 for result in op.results):
        values = [structured.empty(result.shape, result.dtype) for result in op.results]
    else:
        rules = op.definition.rules
        values = as_list(op.call((backend == GPU and rules.lower_for_gpu) or rules.lower))
    for result, value in zip(op.results, values, strict=True):
        result.value = value


def _all_sizes(ops: Sequence[Op], inputs: Sequence[Tensor]) -> Iterator[Size]:
    for x in (*inputs, *(result for op in ops for result in op.results)):
        yield from x.shape
    for op in ops:
        for argument in op.definition.schema.args:
            yield from op.args[argument.name] if argument.kind == "sizes" else ()


def _size_arguments(
    atoms: Sequence[Atom], ops: Sequence[Op], tensors: Sequence[Tensor]
) -> list[SizeArgument]:
    position = {atom.expr: i for i, atom in enumerate(atoms)}
    leader = list(range(len(atoms)))  # of sizes that meet in broadcasts, the first
    for op in (op for op in ops if op.definition is cinn.broadcast):
        for size, axis in zip(op.x.shape, op.axes, strict=True):
            if size in position and op.shape[axis] in position:
                low, high = sorted(leader[position[s]] for s in (size, op.shape[axis]))
                leader = [low if each == high else each for each in leader]
    extents = {size for x in tensors for size in x.shape}
    return [
        SizeArgument(
            signed=size not in extents and not symbolic.is_nonnegative(size),
            likely_equal=None if leader[i] == i else leader[i],
        )
        for size, i in position.items()
    ]


def _fingerprint(
    local: _Copy, ops: Sequence[Op], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> object:
    """Equal for kernels that do the same to their arguments."""
    numbers: dict[Tensor, int] = {}

    def describe(thing: Any) -> object:
        if isinstance(thing, Tensor):
            return numbers.setdefault(thing, len(numbers)), local(thing.shape), thing.dtype
        if isinstance(thing, list | tuple):
            return tuple(map(describe, thing))
        return thing.tobytes() if isinstance(thing, np.ndarray) else local(thing)

    body = [[op.definition, *op.args.values(), op.results] for op in ops]
    return describe([inputs, body, outputs])
