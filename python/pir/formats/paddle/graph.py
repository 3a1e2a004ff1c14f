"""A Paddle program as plain records, between its file and our IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from pir.errors import Error, check
from pir.graph.core.ops import CUSTOM

T = TypeVar("T")

ABSENT = 0  # the id of an optional operand or result that is left out
MAX_NESTING = 32  # of branches and loops


@dataclass(frozen=True)
class TensorType:
    dtype: str
    shape: tuple[int, ...]  # -1 is dynamic

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


@dataclass(frozen=True)
class ArrayType:
    """The type of a tensor array."""

    element: TensorType


# A tuple is a list of tensors. None is any type that inference has no use for.
Type: TypeAlias = "TensorType | ArrayType | tuple[Type, ...] | None"


@dataclass(frozen=True)
class Value:
    id: int
    type: Type


@dataclass(frozen=True)
class Attribute:
    """An attribute to be written, with its type as the schemas name it.

    Reading gives plain values.
    """

    type: str
    value: Any


@dataclass
class FileOp:
    """An op. Those of `pd_op` go by their bare names, others by `<dialect>.<name>`."""

    name: str
    operands: list[int]
    results: list[Value]
    attributes: dict[str, Any] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    ordinal: int = 0  # counts the ops of a file, from 1
    build: Callable[..., Sequence[Any]] | None = None  # from operands to results, whatever the name

    def __str__(self) -> str:
        place = f" in {self.layer}" if self.layer else ""
        return f"op {self.ordinal} ({self.name or 'unnamed'}{place})"

    @property
    def layer(self) -> str:
        """The path of the layer that the op was traced in, if the file has it."""
        path = self.attributes.get("struct_name")
        return path if isinstance(path, str) else ""

    def attribute(self, name: str, kind: type[T]) -> T:
        if not isinstance(value := self.attributes.get(name), kind):
            raise Error(f"needs the {kind.__name__} attribute '{name}'")
        return value


@dataclass
class Block:
    arguments: list[Value] = field(default_factory=list)
    nodes: list[FileOp] = field(default_factory=list)

    def walk(self) -> Iterator[FileOp]:
        for node in self.nodes:
            yield node
            for block in node.blocks:
                yield from block.walk()

    def named(self, *names: str) -> list[FileOp]:
        return [node for node in self.nodes if node.name in names]


def refuse_unsupported(names: Iterable[str]) -> None:
    """Raises one error that lists all the unsupported ops. `names` has an entry for each use."""
    counts = sorted(Counter(names).items())
    listed = [f"{name} ({count} uses)" if count > 1 else name for name, count in counts]
    hint = "; pir.custom_op defines one" * any(name.startswith(CUSTOM) for name in listed)
    check(not listed, f"uses ops that are not supported: {', '.join(listed)}{hint}")


class _FileOpError(Error):
    pass


@contextmanager
def errors_in(node: FileOp) -> Iterator[None]:
    """Adds the op to an error's message, unless an op inside it has already added itself."""
    try:
        yield
    except _FileOpError:
        raise
    except Error as error:
        raise _FileOpError(f"{node}: {error}") from None
