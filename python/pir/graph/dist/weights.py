"""What differs from rank to rank: the blocks of weights, and the rank's place in each mesh.

Both are parameters, whose attributes say how to make their elements. So one compiled program
serves every rank, and whatever follows from them alone is hoisted and packed like any weight.
"""

import hashlib
import mmap
from collections.abc import Mapping
from typing import Any

import numpy as np
from mlir import ir

from pir.contract.weights import BLOCK_OF, MESH
from pir.errors import Error
from pir.graph.core.tensor import Tensor
from pir.graph.dist.attributes import Codec, current_codec
from pir.graph.dist.blocks import local_shape
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import Placement, Sharding
from pir.graph.passes.parameters import hoisted_names, is_parameter, name_of, parameters_in
from pir.ir import dtypes, functions
from pir.ir.attributes import integer
from pir.ir.locations import errors_at
from pir.ir.scalar import create

WHOLE = "dist.whole"  # the type of what a block is cut from
AXIS = "dist.axis"


def is_whole_weight(value: ir.Value) -> bool:
    if not is_parameter(value):
        return False
    return BLOCK_OF not in value.owner.attributes and MESH not in value.owner.attributes


def block_of(codec: Codec, weight: Tensor, sharding: Sharding) -> Tensor:
    """This rank's block of a whole weight."""
    assert weight.value is not None
    name = weight.value.owner.attributes["parameter_name"]
    notes = {BLOCK_OF: name, WHOLE: ir.TypeAttr.get(codec.type(weight.type, sharding))}
    block = Tensor(local_shape(weight.shape, sharding), weight.dtype)
    return _parameter(name.value, (sharding.mesh.digest, sharding.placements), block, notes)


def coordinate(codec: Codec, mesh: ProcessMesh, axis: int) -> Tensor:
    """This rank's position along an axis. Only ranks of the mesh may read it."""
    notes = {MESH: codec.attribute(mesh), AXIS: integer(axis)}
    return _parameter("coordinate", (mesh.digest, axis), Tensor((), dtypes.int64), notes)


def is_member(codec: Codec, mesh: ProcessMesh) -> Tensor:
    notes = {MESH: codec.attribute(mesh)}
    return _parameter("is_member", mesh.digest, Tensor((), dtypes.bool_), notes)


def _parameter(stem: str, identity: object, like: Tensor, notes: dict[str, Any]) -> Tensor:
    name = f"{stem}@{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"
    value = create("pd.parameter", like.type, parameter_name=ir.StringAttr.get(name), **notes)
    return Tensor.opaque(value)


def placed_weights(module: ir.Operation) -> dict[str, list[Placement]]:
    """The placements of the weights that a localised module takes blocks of."""
    notes = (op.attributes for op in functions.nested_operations(module))
    return {
        each[BLOCK_OF].value: list(sharding_of_whole(current_codec(), each).placements)
        for each in notes
        if BLOCK_OF in each
    }


def weights_of_rank(
    module: ir.Operation, weights: Mapping[str, np.ndarray], rank: int
) -> dict[str, np.ndarray | None]:
    """The parameters of a localised module. Those of meshes without this rank are None."""
    codec, found, made = Codec(), {}, hoisted_names(module)
    for parameter in parameters_in(module):
        name = name_of(parameter)
        if name not in found and name not in made:
            with errors_at(parameter):
                found[name] = _elements(codec, parameter.attributes, weights, rank)
    return found


def _elements(
    codec: Codec, notes: ir.OpAttributeMap, weights: Mapping[str, np.ndarray], rank: int
) -> np.ndarray | None:
    if MESH in notes:
        return _place_in_mesh(codec, notes, rank)
    name = getattr(notes.get(BLOCK_OF, notes["parameter_name"]), "value", "")
    if name not in weights:
        raise Error(f"names the weight '{name}', which the program does not have")
    weight = weights[name]
    if BLOCK_OF not in notes:
        return weight
    sharding, shape = sharding_of_whole(codec, notes), notes[WHOLE].value.shape
    if list(weight.shape) != shape:
        raise Error(f"has the shape {shape}, but the weight '{name}' {list(weight.shape)}")
    block = _cut(weight, sharding, rank)
    _forget_pages(weight)
    return block


def _place_in_mesh(codec: Codec, notes: ir.OpAttributeMap, rank: int) -> np.ndarray | None:
    """The elements of a `coordinate` or an `is_member`."""
    mesh = codec.mesh(notes[MESH])
    place = mesh.coordinates(rank)
    if AXIS not in notes:
        return np.array(place is not None)
    if (axis := getattr(notes[AXIS], "value", -1)) not in range(mesh.ndim):
        raise Error(f"needs an axis of its mesh as {AXIS}")
    return None if place is None else np.array(place[axis], np.int64)


def sharding_of_whole(codec: Codec, notes: ir.OpAttributeMap) -> Sharding:
    whole = notes.get(WHOLE)
    if not isinstance(whole, ir.TypeAttr) or (sharding := codec.of_type(whole.value)) is None:
        raise Error(f"needs a distributed type as {WHOLE}")
    return sharding


def _cut(array: np.ndarray, sharding: Sharding, rank: int) -> np.ndarray | None:
    """A copy of a rank's block, padded with zeros."""
    if (place := sharding.mesh.coordinates(rank)) is None:
        return None
    shape: Any = local_shape(array.shape, sharding)
    starts = (
        place[axis] * n if axis >= 0 else 0
        for axis, n in zip(sharding.dims_mapping, shape, strict=True)
    )
    part = array[tuple(slice(start, start + n) for start, n in zip(starts, shape, strict=True))]
    block = np.zeros(shape, array.dtype)
    block[tuple(map(slice, np.shape(part)))] = part
    return block


def _forget_pages(array: np.ndarray) -> None:
    """Releases the pages of a mapped weight. Cutting out columns has touched all of them."""
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    if isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)
