"""Sizes as the IR writes them: text in which s0, s1, ... stand for operands."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache

from pir.errors import Error
from pir.symbolic.expression import FUNCTIONS, Size, Symbol, memoized
from pir.symbolic.functions import floordiv


def placeholder(position: int, low: Size | None = 0, origin: object = None) -> Size:
    """The symbol by which an expression in the IR refers to an operand."""
    return Symbol(f"s{position}", low, origin=origin).expr


@memoized
def parse(text: str, operands: tuple[Size, ...]) -> Size:
    """Reads what `str` prints of an expression over placeholders, given their values."""

    def read(node: ast.expr) -> Size:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.Name(name) if name in names:
                return names[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -read(operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](read(left), read(right))
            case ast.Call(ast.Name(name), [_, _, *more] as arguments, []) if name in FUNCTIONS:
                if name != "floordiv" or not more:
                    spelt = source[node.col_offset : node.end_col_offset]
                    if spelt not in calls:  # nested bounds repeat their parts many times
                        calls[spelt] = FUNCTIONS[name](*map(read, arguments))
                    return calls[spelt]
        raise Error(f"cannot read '{ast.unparse(node)}' in the size expression '{text}'")

    names = {f"s{position}": size for position, size in enumerate(operands)}
    if text in names:
        return names[text]
    source = b" ".join(text.encode(errors="replace").split())  # one line, which offsets then index
    calls: dict[bytes, Size] = {}
    try:
        return read(_syntax_tree(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Error(f"'{text[:80]}' is not a size expression") from None


_OPERATORS: dict[type, Callable[[Size, Size], Size]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: floordiv,
}


@lru_cache(maxsize=1024)
def _syntax_tree(source: bytes) -> ast.expr:
    return ast.parse(source, mode="eval").body
