"""The dialect's attributes and its type interface, which live in C++, as Python objects."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

import numpy as np
from mlir import ir

from pir.errors import Error
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import REPLICATE, OpSharding, Partial, Placement, Shard, Sharding
from pir.ir import native
from pir.ir.attributes import strings

OP_DIST_ATTR = "op_dist_attr"
LOCAL = "dist.local"  # on a function's result that each rank returns its own block of
RANKS = "dist.ranks"  # on a localised function: how many run it


class DistType:
    """The dist interface of a type. All but `local_type` are None unless it is distributed."""

    def __init__(self, type: ir.Type) -> None:
        self.dist_attr = _dist_attr(type)
        self.local_type = native.convert("pirDistLocalType", type, ir.Type, ir.Type)
        sharding = current_codec().of_type(type)
        self.process_mesh = sharding and sharding.mesh
        self.dims_mapping = sharding and sharding.dims_mapping
        self.partial_status = sharding and sharding.partial_status
        self.placements = sharding and list(sharding.placements)


class Codec:
    """Converts between attributes and Python objects, and caches both.

    It must not outlive a context.
    """

    def __init__(self) -> None:
        self._decode, self._encode = cache(self._decoded), cache(self._encoded)

    def mesh(self, attribute: ir.Attribute) -> ProcessMesh:
        return self._expect(attribute, ProcessMesh, "#dist.mesh")

    def sharding(self, attribute: ir.Attribute) -> Sharding:
        return self._expect(attribute, Sharding, "#dist.tensor")

    def of_type(self, type: ir.Type) -> Sharding | None:
        attribute = _dist_attr(type)
        return None if attribute is None else self._decode(attribute)

    def of_operation(self, operation: ir.Operation) -> OpSharding | None:
        attribute = operation.attributes.get(OP_DIST_ATTR)
        return None if attribute is None else self._expect(attribute, OpSharding, "#dist.op")

    def attribute(self, thing: ProcessMesh | Sharding | OpSharding) -> ir.Attribute:
        return self._encode(thing)

    def type(self, plain: ir.Type, sharding: Sharding | None) -> ir.Type:
        encoding = None if sharding is None else self.attribute(sharding)
        return ir.RankedTensorType.get(plain.shape, plain.element_type, encoding)

    def _expect(self, attribute: ir.Attribute, kind: Any, name: str) -> Any:
        if not isinstance(found := self._decode(attribute), kind):
            raise Error(f"expected a {name}, not {attribute}")
        return found

    def _decoded(self, attribute: ir.Attribute) -> Any:
        parts = native.convert("pirDistAttributeParts", attribute, ir.Attribute, ir.Attribute)
        if parts is None:
            return None
        mnemonic, *parameters = parts
        if mnemonic.value == "mesh":
            shape, ids, names = parameters
            return _mesh(tuple(shape), np.array(ids).tobytes(), tuple(n.value for n in names))
        mesh = self.mesh(parameters[0])
        if mnemonic.value == "op":
            return OpSharding(mesh, *(tuple(map(self.sharding, each)) for each in parameters[1:]))
        _, mapping, reduction, partial_dims = parameters
        found: dict[int, Placement] = {axis: Shard(dim) for dim, axis in enumerate(mapping)}
        found |= {axis: Partial(reduction.value) for axis in partial_dims}
        placements = tuple(found.get(axis, REPLICATE) for axis in range(mesh.ndim))
        return Sharding(mesh, len(mapping), placements)

    def _encoded(self, thing: ProcessMesh | Sharding | OpSharding) -> ir.Attribute:
        integers = ir.DenseI64ArrayAttr.get
        if isinstance(thing, ProcessMesh):
            mnemonic = "mesh"
            parts = [integers(thing.shape), integers(thing.process_ids), strings(thing.dim_names)]
        elif isinstance(thing, Sharding):
            mnemonic, pending = "tensor", thing.partial_status
            reduction = ir.StringAttr.get(min(pending.values())) if pending else ir.UnitAttr.get()
            mapping = integers(thing.dims_mapping)
            parts = [self.attribute(thing.mesh), mapping, reduction, integers(list(pending))]
        else:
            mnemonic = "op"
            lists = (list(map(self.attribute, each)) for each in (thing.operands, thing.results))
            parts = [self.attribute(thing.mesh), *map(ir.ArrayAttr.get, lists)]
        array = ir.ArrayAttr.get([ir.StringAttr.get(mnemonic), *parts])
        return native.convert("pirDistAttributeFromParts", array, ir.Attribute, ir.Attribute)


_shared: ContextVar[Codec | None] = ContextVar("codec", default=None)


def current_codec() -> Codec:
    return _shared.get() or Codec()


@contextmanager
def sharing_a_codec() -> Iterator[None]:
    """Makes all code meanwhile use one `Codec`, so that a large mesh is decoded only once."""
    token = _shared.set(Codec())
    try:
        yield
    finally:
        _shared.reset(token)


def _dist_attr(type: ir.Type) -> ir.Attribute | None:
    return native.convert("pirDistAttr", type, ir.Type, ir.Attribute)


@lru_cache(maxsize=256)
def _mesh(shape: tuple[int, ...], ids: bytes, names: tuple[str, ...]) -> ProcessMesh:
    return ProcessMesh(np.frombuffer(ids, np.int64).reshape(shape), names)
