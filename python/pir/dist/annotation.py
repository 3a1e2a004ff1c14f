"""Placing tensors on a mesh: inside a traced function, or by name in a finished program."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from mlir import ir

from pir.dist.arguments import checked_copy
from pir.errors import Error, suggestion
from pir.frontend.program import Program
from pir.graph.core.ops import OpDef, dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist.attributes import LOCAL, current_codec, sharing_a_codec
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import annotate
from pir.graph.dist.placements import Placement, Sharding
from pir.graph.passes.parameters import name_of, parameters_in
from pir.ir import functions
from pir.ir.context import session

Placements: TypeAlias = Sequence[Placement]


def shard_tensor(data: Tensor, mesh: ProcessMesh, placements: Placements) -> Tensor:
    """Places a tensor of a traced function on a mesh, with a placement for each of its axes."""
    return _apply(dist.shard_tensor, data, mesh, placements)


def reshard(dist_tensor: Tensor, mesh: ProcessMesh, placements: Placements) -> Tensor:
    """The same tensor, with other placements, or on another mesh."""
    return _apply(dist.reshard, dist_tensor, mesh, placements)


def _apply(definition: OpDef, x: Tensor, mesh: ProcessMesh, placements: Placements) -> Tensor:
    if not isinstance(x, Tensor):
        raise Error(f"{definition} needs a tensor of pir.trace, not {type(x).__name__}")
    return definition(x, current_codec().attribute(Sharding.checked(x, mesh, placements)))


def shard(
    program: Program,
    mesh: ProcessMesh,
    placements: Mapping[str, Placements | tuple[ProcessMesh, Placements]],
    *,
    local: Collection[str] = (),
) -> Program:
    """A copy of the program in which the named inputs, weights and outputs are placed as given.

    A name may have a mesh of its own, as `(mesh, placements)`. Calls take and give whole arrays,
    except for the inputs and outputs in `local`, of which each rank has only its block.
    """
    program = checked_copy(program)
    if not isinstance(placements, Mapping):
        raise Error(f"expected placements by name, not {type(placements).__name__}")
    if isinstance(local, str) or not isinstance(local, Collection):
        raise Error(f"expected a list of names as local, not {local!r:.80}")
    with session(), sharing_a_codec():
        _Annotator(program.module.operation, mesh, placements, local).run()
    return program


class _Annotator:
    def __init__(
        self,
        module: ir.Operation,
        mesh: ProcessMesh,
        placements: Mapping[str, Any],
        local: Collection[str],
    ) -> None:
        self.mesh, self.placements = mesh, placements
        self.main = functions.main_function(module)
        self.entry = functions.body(self.main)
        self.inputs, self.outputs = (functions.names(self.main, of) for of in ("arg", "res"))
        self.weights = [(name_of(op), op) for op in parameters_in(module)]
        signature = {*self.inputs, *self.outputs}
        names = signature | {name for name, _ in self.weights}
        _check_names(placements, names, "input, weight or output")
        _check_names(local, signature & placements.keys(), "placed input or output")
        self.local = set(local)

    def run(self) -> None:
        self._place_inputs()
        self._place_weights()
        self._place_outputs()
        functions.update_type(self.main)

    def _place_inputs(self) -> None:
        for name, value in zip(self.inputs, self.entry.arguments, strict=True):
            if name in self.local:
                value.set_type(current_codec().type(value.type, self._sharding(name, value)))
            elif name in self.placements:
                with ir.InsertionPoint.at_block_begin(self.entry), value.location:
                    self._annotate_uses(name, value)

    def _place_weights(self) -> None:
        for name, parameter in self.weights:
            if name in self.placements:
                with ir.InsertionPoint.after(parameter), parameter.location:
                    self._annotate_uses(name, parameter.result)

    def _place_outputs(self) -> None:
        end, notes = functions.terminator(self.entry), functions.annotations(self.main, "res")
        for position, name in enumerate(self.outputs):
            if name in self.placements:
                with ir.InsertionPoint(end):
                    end.operands[position] = self._annotate(name, end.operands[position])
            if name in self.local:
                notes[position][LOCAL] = ir.UnitAttr.get()
        functions.annotate(self.main, "res", notes)

    def _annotate_uses(self, name: str, value: ir.Value) -> None:
        placed = self._annotate(name, value)
        value.replace_all_uses_except(placed, placed.owner.operation)

    def _annotate(self, name: str, value: ir.Value) -> ir.Value:
        return annotate(dist.shard_tensor, value, self._sharding(name, value))

    def _sharding(self, name: str, value: ir.Value) -> Sharding:
        match self.placements[name]:
            case (ProcessMesh() as mesh, placements):
                pass
            case placements:
                mesh = self.mesh
        try:
            return Sharding.checked(Tensor.opaque(value), mesh, placements)
        except Error as error:
            raise Error(f"'{name}': {error}") from None


def _check_names(given: Collection[str], known: set[str], what: str) -> None:
    for name in given:
        if not isinstance(name, str) or name not in known:
            raise Error(f"there is no {what} {name!r}{suggestion(name, known)}")
