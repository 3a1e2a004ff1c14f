"""Generated code's side of `pir/runtime/native/abi.h`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from pir.errors import Error
from pir.ir import functions
from pir.ir.dtypes import DType
from pir.ir.locations import LocatedError
from pir.ir.scalar import Scalar, create
from pir.kernel.core.llvm_ops import (
    Word,
    call,
    declare_function,
    hide,
    load_pointer,
    load_word,
    native_function,
    pointer_type,
    stack_array,
    store_words,
    word_type,
)
from pir.runtime import headers

ENTRY = "pir_main"
# The module's attributes that hold the tables which the code refers to by position.
CHECKS, LAUNCHES, WEIGHTS = "pir.checks", "pir.launches", "pir.weights"
SYMBOL = "pir.symbol"  # on a kernel: what its native functions are named after, if not its name

_FIELDS = headers.field_names("abi.h", "PirCall")


class Table:
    """One of the module's tables. Each distinct entry gets a position."""

    def __init__(self, module: ir.Operation, name: str) -> None:
        self._module, self._name = module, name
        entries = module.attributes.get(name, ir.ArrayAttr.get([]))
        if not isinstance(entries, ir.ArrayAttr):
            raise Error(f"{name} must be an array")
        self._positions = {entry: i for i, entry in enumerate(entries)}

    def position(self, entry: ir.Attribute) -> int:
        return self._positions.setdefault(entry, len(self._positions))

    def save(self) -> None:
        self._module.attributes[self._name] = ir.ArrayAttr.get(list(self._positions))


class Services:
    """The `PirCall` of the function being built."""

    def __init__(self, function: ir.Operation, checks: Table) -> None:
        blocks = function.regions[0].blocks if len(function.regions) else []
        if not blocks or blocks[0].arguments.types[:1] != [pointer_type()]:
            raise LocatedError(
                function.location, "expected a body, and a PirCall as first argument"
            )
        self.function, self.checks = function, checks
        self.call = functions.body(function).arguments[0]

    def field(self, name: str) -> Scalar:
        return load_word(self.call, _FIELDS.index(name))

    def has_not_failed(self) -> Scalar:
        """Whether nothing has failed so far. After a failure, services give no memory."""
        return self.field("status").equals(0)

    def unless_stopped(self, condition: Scalar) -> Scalar:
        """A loop's condition, which `read` makes false after a failure, timeout or interrupt."""
        slot = store_words(stack_array(self.function, 1), [condition])
        return ~Scalar.of(self.invoke("read", slot, 0, 8, returns=word_type())).equals(0)

    def address(self, name: str) -> ir.Value:
        return load_pointer(self.call, _FIELDS.index(name))

    def invoke(self, name: str, *arguments: Word, returns: ir.Type | None = None) -> ir.Value:
        return call(self.address(name), self.call, *arguments, returns=returns)

    def ask(self, request: int, *words: Word) -> ir.Value:
        """Makes a request of the GPU. Its result, if it has one, is an address."""
        table = store_words(stack_array(self.function, len(words)), words)
        result = self.invoke("device", request, len(words), table, returns=word_type())
        return create("llvm.inttoptr", pointer_type(), [result])

    def allocate(
        self, dtype: DType, shape: Sequence[Word], words: ir.Value, is_output: bool = False
    ) -> ir.Value:
        """`words` is room on the stack for the shape."""
        arguments = dtype.bytes, len(shape), store_words(words, shape), int(is_output)
        return self.invoke("allocate", *arguments, returns=pointer_type())

    def require(
        self, holds: Word, message: ir.Attribute, first: Word = 0, second: Word = 0
    ) -> None:
        self.invoke("require", holds, self.checks.position(message), first, second)


def symbol_of(kernel: ir.Operation) -> str:
    return kernel.attributes.get(SYMBOL, kernel.attributes["sym_name"]).value


def launcher_name(kernel: ir.Operation) -> str:
    return f"{symbol_of(kernel)}.launch"


@contextmanager
def launcher(kernel: ir.Operation) -> Iterator[ir.Operation]:
    """Builds the function that the host launches in a kernel's place.

    It takes the `PirCall` and a table of words: the addresses of the inputs and of the results,
    then the sizes. A declaration replaces the kernel.
    """
    with ir.InsertionPoint(kernel), kernel.location:
        with native_function(launcher_name(kernel), [pointer_type()] * 2) as function:
            yield function
        declare_kernel(kernel)
    kernel.erase()


def declare_kernel(kernel: ir.Operation) -> None:
    """The host function learns the kernel's signature from this."""
    ir.Operation.create("func.func", attributes=dict(kernel.attributes.items()), regions=1)


def declare_launcher(kernel: ir.Operation) -> None:
    """For a kernel that is compiled in another module."""
    hide(declare_function(launcher_name(kernel), [pointer_type()] * 2, "void"))
