"""The collectives that compiled code asks for, done by MPI.

Each is described by the JSON that `pir.graph.dist.ops.Collective.describe` gives.
"""

import functools
import json
import os
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pir.runtime.artifact import DTYPES

__all__ = ["Collectives", "wait"]

Exchange: TypeAlias = Callable[[np.ndarray, np.ndarray], None]  # of bytes to send and to receive

_EAGER_SECONDS = 0.02  # a longer wait sleeps, which matters where ranks outnumber cores
_NAP_SECONDS = 0.0005
_MOST_BYTES = 1 << 30  # of one operation. Before MPI 4, and so in Open MPI, counts have 32 bits
_WIDEST_ELEMENT = 16  # bytes


def wait(request: Any) -> None:
    start = time.perf_counter()
    while not request.Test():
        if time.perf_counter() - start < _EAGER_SECONDS:
            os.sched_yield()
        else:
            time.sleep(_NAP_SECONDS)


class Collectives:
    def __init__(self, mpi: Any, world: Any) -> None:
        self._mpi, self._world, self._rank = mpi, world, world.rank
        # Open MPI makes a group by sending messages in `world`, which a `recv` must not take.
        self._messages = world.Dup()
        self._exchanges: dict[bytes, Exchange] = {}
        self._groups: dict[tuple[int, ...], Any] = {}
        self._in_flight: list[tuple[Any, np.ndarray]] = []  # requests, and the data that they send
        self._float_reductions = {  # MPI's own may lose a NaN
            name: mpi.Op.Create(functools.partial(_combine, ufunc), commute=True)
            for name, ufunc in (("max", np.maximum), ("min", np.minimum))
        }

    def run(self, description: bytes, sent: Any, received: Any) -> None:
        if description not in self._exchanges:
            self._exchanges[description] = self._prepare(**json.loads(description))
        self._exchanges[description](
            np.frombuffer(sent, np.uint8), np.frombuffer(received, np.uint8)
        )

    def finish_sending(self) -> None:
        while self._in_flight:
            wait(self._in_flight[-1][0])
            self._in_flight.pop()

    def _prepare(self, op: str, dtype: str, **arguments: Any) -> Exchange:
        if op in ("send", "recv"):
            between = self._send if op == "send" else self._recv
            return between(np.ravel(arguments["source"]), np.ravel(arguments["target"]))
        group = self._group(np.array(arguments["mesh"]), arguments["axes"])
        start, *blocks = {  # with the blocks that a rank sends, and receives
            "all_reduce": (group.Iallreduce, 1, 1),
            "reduce_scatter": (group.Ireduce_scatter_block, group.size, 1),
            "all_gather": (group.Iallgather, 1, group.size),
            "all_to_all": (group.Ialltoall, group.size, group.size),
        }[op]
        if "reduction" not in arguments:
            return _in_pieces(lambda x, out: wait(start(x, out)), *blocks)
        type, reduction = self._reduction(dtype, arguments["reduction"])
        return _in_pieces(lambda x, out: wait(start([x, type], [out, type], reduction)), *blocks)

    def _reduction(self, dtype: str, name: str) -> tuple[Any, Any]:
        """MPI's datatype and op."""
        element = DTYPES["uint8" if dtype == "bool" else dtype]
        own = self._float_reductions.get(name) if element.kind == "f" else None
        return self._mpi.Datatype.fromcode(element.char), own or getattr(self._mpi, name.upper())

    def _group(self, mesh: np.ndarray, axes: list[int]) -> Any:
        """A communicator of the ranks that differ from this one only along the axes."""
        place = np.argwhere(mesh == self._rank)[0]
        index = tuple(slice(None) if axis in axes else at for axis, at in enumerate(place))
        members = tuple(mesh[index].ravel().tolist())
        if members not in self._groups:
            self._groups[members] = self._world.Create_group(self._world.group.Incl(members))
        return self._groups[members]

    def _send(self, source: np.ndarray, target: np.ndarray) -> Exchange:
        receivers = target[_senders(source, target) == self._rank].tolist()

        def start(x: np.ndarray) -> list[Any]:
            pieces = _pieces(x.size)
            return [self._messages.Isend(x[piece], to) for piece in pieces for to in receivers]

        def send(x: np.ndarray, _: np.ndarray) -> None:
            for request in start(x):
                wait(request)

        def send_a_copy(x: np.ndarray, _: np.ndarray) -> None:
            data = x.copy()
            self._in_flight += [(request, data) for request in start(data)]

        # Where the meshes overlap, a receiver may be sending too, so nobody can wait for it.
        return send_a_copy if np.isin(source, target).any() else send

    def _recv(self, source: np.ndarray, target: np.ndarray) -> Exchange:
        sender = int(_senders(source, target)[target == self._rank][0])

        def receive(_: np.ndarray, out: np.ndarray) -> None:
            for piece in _pieces(out.size):
                wait(self._messages.Irecv(out[piece], sender))

        return receive


def _pieces(length: int, blocks: int = 1) -> list[slice]:
    """Cuts a block of bytes so that one operation can take a piece of each of so many blocks."""
    step = max(_MOST_BYTES // blocks // _WIDEST_ELEMENT, 1) * _WIDEST_ELEMENT
    return [slice(start, start + step) for start in range(0, length, step)]


def _in_pieces(exchange: Exchange, sent_blocks: int, received_blocks: int) -> Exchange:
    """The same for buffers of any size. MPI needs the pieces of several blocks side by side."""

    def run(sent: np.ndarray, received: np.ndarray) -> None:
        if max(sent.size, received.size) <= _MOST_BYTES:
            return exchange(sent, received)
        sent, received = sent.reshape(sent_blocks, -1), received.reshape(received_blocks, -1)
        for piece in _pieces(sent.shape[1], max(sent_blocks, received_blocks)):
            packed = np.ascontiguousarray(received[:, piece])
            exchange(np.ascontiguousarray(sent[:, piece]), packed)
            received[:, piece] = packed

    return run


def _senders(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rank that sends to each of the target's. The source's take turns."""
    return np.resize(source, target.size)


def _combine(ufunc: np.ufunc, x: Any, total: Any, datatype: Any) -> None:
    elements = np.frombuffer(total, datatype.typechar)
    ufunc(np.frombuffer(x, datatype.typechar), elements, out=elements)
