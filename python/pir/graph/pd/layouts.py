"""The layout in a kernel key: where the channel axis is while an op's primitives compute.

An op's `data_format` says how its input and result are laid out. If its kernel's layout differs,
the decomposition runs between two transposes, which `cinn-propagate-layout` later cancels.
"""

import enum

from mlir import ir

from pir.errors import check
from pir.graph.core.discardable import declare
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor

LAYOUT = declare("pir.layout", ir.StringAttr)

_ANY = "AnyLayout"
_FIRST_TO_LAST = {"NCL": "NLC", "NCW": "NWC", "NCHW": "NHWC", "NCDHW": "NDHWC"}
_CHANNELS_FIRST = ("NC", *_FIRST_TO_LAST, _ANY)
_CHANNELS_LAST = tuple(_FIRST_TO_LAST.values())


class Layouts(enum.Enum):
    """The layouts in which a decomposition can take its first operand and give its result."""

    OWN = enum.auto()  # only that of the op's `data_format`
    CHANNELS_LAST = enum.auto()
    EITHER = enum.auto()  # the op's `pir.layout` chooses


def format_argument(op: Op) -> str | None:
    """The name of the argument that gives the op's data format, if it has one."""
    return next((name for name in ("data_format", "data_layout") if name in op.args), None)


def kernel_layout(op: Op) -> str | None:
    """The layout that the op's decomposition runs in. None if it has no channel axis."""
    if (name := format_argument(op)) is None:
        return None
    own = op.args[name]
    if op.definition.rules.layouts is Layouts.CHANNELS_LAST:
        return own if own in _CHANNELS_LAST else _FIRST_TO_LAST.get(own, "NHWC")
    return (_has_choice(op, own) and _stated_layout(op)) or own


def verify_layout(op: Op) -> None:
    """Accepts any known layout, since selection overrules one that the op's kernel lacks."""
    if (stated := _stated_layout(op)) is not None:
        check(format_argument(op), f"has a {LAYOUT}, but no data format")
        if stated != op.args[str(format_argument(op))]:
            _check_known(LAYOUT, stated)


def channel_axis(x: Tensor, data_format: str) -> int:
    check(x.rank >= 2, f"needs a channel axis, which {x} lacks")
    _check_known("data_format", data_format)
    return 1 if data_format in _CHANNELS_FIRST else x.rank - 1


def transposed(x: Tensor, source: str, target: str) -> Tensor:
    """x, transposed from one layout to another."""
    old, new = channel_axis(x, source), channel_axis(x, target)
    perm = [axis for axis in range(x.rank) if axis != old]
    return x if old == new else cinn.transpose(x, [*perm[:new], old, *perm[new:]])


def channels_last(x: Tensor, data_format: str) -> Tensor:
    return transposed(x, data_format, "NHWC")


def in_format(x: Tensor, data_format: str) -> Tensor:
    """Undoes `channels_last`."""
    return transposed(x, "NHWC", data_format)


def _has_choice(op: Op, own: str) -> bool:
    """Whether the op obeys its `pir.layout`. Ops disagree on where "AnyLayout" has its channels."""
    return op.definition.rules.layouts is Layouts.EITHER and _ANY not in (own, _stated_layout(op))


def _stated_layout(op: Op) -> str | None:
    return (
        None
        if op.operation is None
        else getattr(op.operation.attributes.get(LAYOUT), "value", None)
    )


def _check_known(name: str, layout: str) -> None:
    known = *_CHANNELS_FIRST, *_CHANNELS_LAST
    check(layout in known, f"has the unknown {name} '{layout}'; there are {', '.join(known)}")
