"""Computes every random key from one, so that nothing in a program draws by itself."""

from mlir import ir

from pir.contract.backends import backend_of
from pir.errors import Error
from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor, known
from pir.graph.passes.expansion import expand
from pir.ir import dtypes, functions
from pir.ir.locations import errors_at
from pir.ir.passes import module_pass
from pir.ir.scalar import create
from pir.ir.types import tensor_type
from pir.runtime.artifact import RANDOM_KEY

_NEW_KEY = cinn.new_key.schema.full_name
_RANDOM_OPS = {op.schema.full_name for op in pd if "RandomTrait" in op.schema.traits}


@module_pass
def cinn_thread_keys(module: ir.Operation) -> None:
    """Derives each `cinn.new_key` from a last input, which the runtime gives at each call."""
    if not (draws := _draws_in(module)):
        return
    main = functions.main_function(module)
    if outside := set(draws) - set(_draws_in(main)):
        with errors_at(outside.pop()):
            raise Error("is outside the main function; run --inline first")
    _derive_keys(functions.body(main), functions.add_input(main, RANDOM_KEY.name, _key_type()))


def draw_once(function: ir.Operation) -> None:
    """Derives every key from one `cinn.new_key` at the top of the function.

    A copy of a random op then gives the same numbers as the original, which gradients rely on.
    """
    expand(function, _RANDOM_OPS.__contains__)
    if _draws_in(function):
        entry = functions.body(function)
        with ir.InsertionPoint.at_block_begin(entry), function.location:
            _derive_keys(entry, create(_NEW_KEY, _key_type()))


def _derive_keys(block: ir.Block, key: ir.Value) -> None:
    """Each op that draws gets a child of the key. Child 0 is kept for a loop's next trip."""
    operations = [view.operation for view in block.operations if key not in view.results]
    for number, operation in enumerate(filter(_draws_in, operations), 1):
        with ir.InsertionPoint(operation), operation.location:
            own = _child(key, number, operation)
            if operation.name == _NEW_KEY:
                operation.result.replace_all_uses_with(own)
                operation.erase()
            elif operation.name == "scf.while":
                _carry_through(operation, own)
            else:
                for inner in (inner for region in operation.regions for inner in region.blocks):
                    _derive_keys(inner, own)


def _carry_through(loop: ir.Operation, key: ir.Value) -> None:
    """Builds the loop again, with the key as the last value that it carries."""
    types = [*loop.results.types, key.type]
    wider = ir.Operation.create(loop.name, types, [*loop.operands, key], regions=2).operation
    for position, region in enumerate(wider.regions):
        block = functions.body(loop, position)
        current = following = block.add_argument(key.type, loop.location)
        end = functions.terminator(block)
        with ir.InsertionPoint(end):
            if draws := [draw for view in block.operations for draw in _draws_in(view.operation)]:
                following = _child(current, 0, draws[0])
            ir.Operation.create(end.name, [], [*end.operands, following])
        end.erase()
        _derive_keys(block, current)
        block.append_to(region)
    for old, new in zip(loop.results, wider.results, strict=False):
        old.replace_all_uses_with(new)
    loop.erase()


def _child(key: ir.Value, number: int, user: ir.Operation) -> ir.Value:
    builder = CinnBuilder(None)
    builder.backend = backend_of(_draws_in(user)[0])
    with builder.building():
        return builder.value(cinn.threefry(Tensor.opaque(key), known(number, dtypes.int64)))


def _draws_in(root: ir.Operation) -> list[ir.Operation]:
    return [op for op in functions.nested_operations(root) if op.name == _NEW_KEY]


def _key_type() -> ir.Type:
    return tensor_type((), dtypes.int64.type)
