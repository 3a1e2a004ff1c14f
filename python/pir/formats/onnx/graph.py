"""An ONNX model as plain Python values, which have been checked against the ops' schemas."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from pir.errors import Error

# What NumPy, protobuf and the shape rules raise on values that no exporter would write.
DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(eq=False)
class Node:
    proto: onnx.NodeProto
    ordinal: int  # its place in its graph, from 1
    inputs: list[str]  # an optional input or output that is left out has an empty name
    outputs: list[str]
    attributes: dict[str, Any]
    schema: Any  # None if ONNX does not define the op
    opsets: Mapping[str, int]  # by domain

    @property
    def op_type(self) -> str:
        """With the domain before it, unless that is the standard one."""
        domain = domain_of(self.proto)
        return f"{domain}.{self.proto.op_type}" if domain else self.proto.op_type

    @property
    def version(self) -> int:
        """The opset that last changed the op."""
        return self.schema.since_version

    @property
    def subgraphs(self) -> list[Graph]:
        return [value for value in self.attributes.values() if isinstance(value, Graph)]

    @property
    def reads(self) -> set[str]:
        """Its inputs, and the values that its subgraphs take from outside."""
        return set(self.inputs).union(*(graph.captured for graph in self.subgraphs)) - {""}

    def __str__(self) -> str:
        name = f" '{self.proto.name}'" if self.proto.name else ""
        return f"node {self.ordinal}{name} ({self.op_type})"


@dataclass(eq=False)
class Graph:
    inputs: list[str]
    outputs: list[str]
    constants: dict[str, np.ndarray]  # initializers, and the values of `Constant` nodes
    nodes: list[Node]  # only those that the outputs need, each after those that it reads
    captured: set[str]  # the names that it reads but does not define

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for graph in node.subgraphs:
                yield from graph.walk()


def domain_of(entry: onnx.NodeProto | onnx.OperatorSetIdProto | onnx.FunctionProto) -> str:
    """The standard domain has two names."""
    return "" if entry.domain == "ai.onnx" else entry.domain


@contextmanager
def errors_in(place: object) -> Iterator[None]:
    """Says in an error which part of the model it is about."""
    try:
        yield
    except Error as error:
        raise Error(f"{place}: {error}") from None
    except DAMAGE as error:
        raise Error(f"{place}: has impossible inputs, attributes or data") from error
