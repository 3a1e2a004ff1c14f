"""Building `scf.if` and `scf.while` over Paddle's variables, which are tensors or arrays of them.

The types in a file are those from before its loops were traced, so these infer their own.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from mlir import ir

from pir.errors import Error, check
from pir.formats.paddle.arrays import Array
from pir.formats.paddle.graph import ArrayType, TensorType
from pir.formats.paddle.tensor_types import join, mlir_type, type_of
from pir.graph.core.branching import Branch, WhileLoop
from pir.graph.core.builder import current_builder
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes

Variable: TypeAlias = Tensor | Array
VariableType: TypeAlias = TensorType | ArrayType | None  # None if nothing was written yet
Settled: TypeAlias = dict[tuple[VariableType, ...], list[VariableType]]  # by the initial types

_MAX_RETYPINGS = 4  # of one loop, for a change of rank or dtype
_NO_VALUE = 1.77113e27  # what Paddle's older exporter puts in a variable that has no value yet
_UNRETURNED = "float64", 1  # a dtype and a rank


def placeholder() -> Tensor:
    """Stands for a value that a variable does not have yet, and may get in a branch or loop."""
    return known([_NO_VALUE], dtypes.float64)


def branch(condition: Tensor, *branches: Callable[[], Sequence[Variable]]) -> list[Variable]:
    draft = Branch(_as_condition(condition))
    outcomes = []
    for block, build in zip(draft.blocks, branches, strict=True):
        with ir.InsertionPoint(block):
            outcomes.append(build())
    types = [_join_outcomes(*pair) for pair in zip(*outcomes, strict=True)]
    values = []
    for block, variables in zip(draft.blocks, outcomes, strict=True):
        with ir.InsertionPoint(block):
            values.append(_flatten(variables, types))
    return _unflatten(draft.finish(_flat_types(types), values), types, outcomes[0])


def loop(
    condition: Tensor,
    initial: Sequence[Variable],
    body: Callable[[list[Variable]], Sequence[Variable]],
    settled: Settled,
) -> list[Variable]:
    """Builds a loop. `body` returns the next condition, followed by the next variables.

    The body is built again until the carried types stop changing. `settled` remembers them for this
    loop, so that loops inside loops do not multiply the attempts.
    """
    starts = tuple(map(_start_type, initial))
    types = settled.setdefault(starts, list(starts))
    retypings = 0
    while True:
        draft = WhileLoop(_as_condition(condition), _flatten(initial, types), _flat_types(types))
        with ir.InsertionPoint(draft.body):
            going_on, *following = body(_unflatten(draft.body.arguments, types, initial))
            wider = list(map(_widen, types, map(_type_of, following)))
            if wider == types:
                results = draft.finish(_as_condition(going_on), _flatten(following, types))
                return _unflatten(results, types, initial)
        draft.operation.erase()
        retypings += any(map(_is_retyped, types, wider))
        check(retypings <= _MAX_RETYPINGS, "carries a value whose rank or dtype keeps changing")
        types[:] = wider


def _as_condition(variable: Variable) -> Tensor:
    if not isinstance(variable, Tensor):
        raise Error("needs a tensor as its condition")
    return variable


def _type_of(variable: Variable) -> VariableType:
    if isinstance(variable, Array):
        return None if variable.is_new else ArrayType(variable.element)
    check(isinstance(variable, Tensor), "can only pass on tensors and tensor arrays")
    return None if _is_placeholder(variable) else type_of(variable)


def _is_placeholder(x: Tensor) -> bool:
    if x.constant is None or not x.dtype.is_float or x.size != 1:
        return False
    return math.isclose(x.constant.item(), _NO_VALUE, rel_tol=1e-6)


def _join_outcomes(first: Variable, second: Variable) -> VariableType:
    types = _type_of(first), _type_of(second)
    for x, other in zip((first, second), reversed(types), strict=True):
        is_clash = isinstance(other, TensorType) and (other.dtype, len(other.shape)) != _UNRETURNED
        if is_clash and _is_unreturned(x):
            assert isinstance(other, TensorType)
            return join(other, TensorType(other.dtype, (1,) * len(other.shape)), "")
    return _join(*types, "the results of the two branches")


def _is_unreturned(x: Variable) -> bool:
    """Whether x is the float64 [0] that early exports use for a result that is not set yet."""
    if not isinstance(x, Tensor) or x.constant is None:
        return False
    return (x.dtype.name, x.rank) == _UNRETURNED and x.constant.tolist() == [0]


def _start_type(variable: Variable) -> VariableType:
    """The first guess at a carried variable's type.

    A size of 0 becomes open, since such a tensor will grow, and the body may be invalid for an
    empty one.
    """
    type = _type_of(variable)
    if isinstance(type, TensorType):
        return TensorType(type.dtype, tuple(size or -1 for size in type.shape))
    return type


def _join(first: VariableType, second: VariableType, what: str) -> VariableType:
    match first, second:
        case TensorType(), TensorType():
            return join(first, second, what)
        case ArrayType(one), ArrayType(other):
            return ArrayType(join(one, other, what))
        case (None, _) | (_, None):
            return first or second
    raise Error(f"{what} mix a tensor and a tensor array")


def _widen(old: VariableType, new: VariableType) -> VariableType:
    """A carried type that fits both.

    The start may have another dtype and fewer axes than the body gives, as with `total = 0` before
    a loop.
    """
    if isinstance(old, TensorType) and isinstance(new, TensorType):
        shape = () if set(old.shape) <= {1} else old.shape
        old = TensorType(new.dtype, (1,) * (len(new.shape) - len(shape)) + shape)
    return _join(old, new, "the values that a loop carries")


def _is_retyped(old: VariableType, new: VariableType) -> bool:
    if isinstance(old, TensorType) and isinstance(new, TensorType):
        return (old.dtype, len(old.shape)) != (new.dtype, len(new.shape))
    return False


def _flat_types(types: Iterable[VariableType]) -> list[ir.Type]:
    return [mlir_type(part) for type in types for part in _parts(type)]


def _parts(type: VariableType) -> Iterator[TensorType]:
    if isinstance(type, ArrayType):
        yield TensorType(type.element.dtype, (-1,))
        yield TensorType("int64", (-1, 2 + len(type.element.shape)))
    elif type:
        yield type


def _flatten(variables: Sequence[Variable], types: Sequence[VariableType]) -> list[ir.Value]:
    """The IR values that carry the variables: one for a tensor, two for an array, none if unset."""
    tensors = []
    for variable, type in zip(variables, types, strict=True):
        is_unwritten = _type_of(variable) is None
        if isinstance(type, ArrayType):
            array = Array.new(type.element) if is_unwritten else variable
            assert isinstance(array, Array)
            tensors += [array.data, array.table]
        elif type and is_unwritten:
            tensors.append(pd.full([abs(size) for size in type.shape], 0, type.dtype))
        elif type and isinstance(variable, Tensor):
            tensors.append(_with_rank(variable.astype(type.dtype), len(type.shape)))
    return list(map(current_builder().value, tensors))


def _with_rank(x: Tensor, rank: int) -> Tensor:
    if x.rank > rank:
        return pd.reshape(x, [1] * rank)
    return pd.unsqueeze(x, range(rank - x.rank)) if x.rank < rank else x


def _unflatten(
    values: Iterable[ir.Value], types: Sequence[VariableType], sources: Sequence[Variable]
) -> list[Variable]:
    rest = map(Tensor.opaque, values)
    variables: list[Variable] = []
    for type, source in zip(types, sources, strict=True):
        if isinstance(type, ArrayType):
            variables.append(Array(type.element, next(rest), next(rest)))
        elif type is None:
            variables.append(
                Array.new(source.element) if isinstance(source, Array) else placeholder()
            )
        else:
            variables.append(next(rest))
    return variables
