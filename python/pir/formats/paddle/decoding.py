"""Reading the JSON into records. This checks the form; the importer checks the meaning."""

import itertools
import json
import math
import re
from typing import Any, TypeVar

from pir.errors import Error
from pir.formats.paddle import tags
from pir.formats.paddle.graph import (
    ABSENT,
    MAX_NESTING,
    ArrayType,
    Block,
    FileOp,
    TensorType,
    Type,
    Value,
    errors_in,
)
from pir.formats.paddle.tensor_types import check_limits

T = TypeVar("T")

_DTYPES = {tag: name for name, tag in tags.ELEMENT_TAGS.items()}
_NON_FINITE = {"INF": math.inf, "-INF": -math.inf, "NAN": math.nan}
_JSON_NAMES = {dict: "an object", list: "a list", str: "a string", int: "an integer"}


def decode(text: bytes) -> Block:
    try:
        return _Decoder().program(json.loads(text))
    except json.JSONDecodeError as error:
        raise Error(
            f"is cut short or is not JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        ) from None
    except ValueError as error:  # not Unicode, or a number of thousands of digits
        raise Error(f"is not JSON: {error}") from None
    except RecursionError:
        raise Error("is nested too deeply") from None


class _Decoder:
    def __init__(self) -> None:
        self.ordinals = itertools.count(1)
        self.defined: set[int] = set()

    def program(self, root: Any) -> Block:
        header = root.get("base_code") if isinstance(root, dict) else None
        if not isinstance(header, dict) or header.get("magic") != "pir":
            raise Error("is JSON, but not a Paddle program")
        version = _field(header, "version", int)
        if not 0 <= version <= tags.VERSION:
            raise Error(
                f"has format version {version}; versions 0 to {tags.VERSION} (Paddle 3.0 to 3.3)"
                " are supported"
            )
        return self.region(_only(_field(root, "program", dict), "regions"), depth=0)

    def region(self, region: Any, depth: int) -> Block:
        if depth > MAX_NESTING:
            raise Error(f"nests branches and loops more than {MAX_NESTING} deep")
        block = _only(region, "blocks")
        arguments = [self.value(each, "#") for each in _field(block, "args", list, [])]
        return Block(arguments, [self.node(op, depth) for op in _field(block, "ops", list)])

    def node(self, op: Any, depth: int) -> FileOp:
        node = FileOp("", [], [], ordinal=next(self.ordinals))
        with errors_in(node):
            prefix, dot, name = _text(_field(op, "#", str), "its name").partition(".")
            node.name = tags.DIALECTS.get(prefix, prefix + dot) + name
            if prefix == "p":
                node.name = "builtin.parameter"
                node.results = [self.value(_field(op, "O", dict), "%")]
                node.attributes = {"parameter_name": _text(_items(op, "A", 4)[3], "its name")}
                if _field(op, "OA", list, [])[:1] == [0]:
                    _as_zeros(node)
                return node
            node.operands = [_field(each, "%", int) for each in _field(op, "I", list)]
            node.results = [self.value(each, "%") for each in _field(op, "O", list)]
            for each in _field(op, "A", list):
                node.attributes[_field(each, "N", str)] = _attribute(_field(each, "AT", dict))
            node.blocks = [self.region(r, depth + 1) for r in _field(op, "regions", list, [])]
        return node

    def value(self, value: Any, key: str) -> Value:
        id = _field(value, key, int)
        if id != ABSENT and id in self.defined:
            raise Error(f"the value {id} is defined twice")
        self.defined.add(id)
        return Value(id, _type(_field(value, "TT", dict)))


def _type(type: Any) -> Type:
    match _field(type, "#", str):
        case "0.t_dtensor":
            return _tensor_type(type)
        case "1.t_dense_tensor_array":
            return ArrayType(_tensor_type(type))
        case "0.t_vec":
            return tuple(map(_type, _field(type, "D", list)))
    return None


def _tensor_type(type: Any) -> TensorType:
    element, sizes, *_ = _items(type, "D", 2)
    shape = tuple(max(_expect(s, int, "a size"), -1) for s in _expect(sizes, list, "a shape"))
    check_limits(shape)
    tag = _field(element, "#", str)
    return TensorType(_DTYPES.get(tag, tag.removeprefix("0.t_")), shape)


def _attribute(attribute: Any) -> Any:
    """An attribute's value, without its type. The op's schema checks that later."""
    match _field(attribute, "#", str), attribute.get("D"):
        case "0.a_array", list(items):
            return [_attribute(item) for item in items]
        case "0.a_f32" | "0.a_f64", None:
            return _NON_FINITE.get(_field(attribute, "VD", str).upper())
        case "1.a_scalar", [str(), number]:
            return number
        case "1.a_place", [int(kind), *_]:
            return dict(enumerate(tags.PLACES)).get(kind, "")
        case _, str(text):
            return _text(text, "an attribute")
    return attribute.get("D")


def _text(value: Any, what: str) -> str:
    if re.search("[\0\ud800-\udfff]", _expect(value, str, what)):
        raise Error(f"{what} is not valid text")
    return value


def _as_zeros(node: FileOp) -> None:
    """Replaces a parameter that no file holds, such as an LSTM's dropout state, by zeros."""
    if not isinstance(type := node.results[0].type, TensorType):
        raise Error("must be a dense tensor")
    node.name = "full"
    node.attributes = {"shape": list(type.shape), "value": 0.0, "dtype": type.dtype}


def _field(owner: Any, key: str, kind: type[T], default: T | None = None) -> T:
    found = _expect(owner, dict, f"what holds '{key}'").get(key)
    return _expect(default if found is None else found, kind, f"'{key}'")


def _items(owner: Any, key: str, at_least: int) -> list[Any]:
    if len(items := _field(owner, key, list)) < at_least:
        raise Error(f"'{key}' has {len(items)} items, expected {at_least}")
    return items


def _only(owner: Any, key: str) -> Any:
    if len(items := _field(owner, key, list)) != 1:
        raise Error(f"'{key}' has {len(items)} items, expected one")
    return items[0]


def _expect(value: Any, kind: type[T], what: str) -> T:
    if type(value) is not kind:
        problem = "is missing" if value is None else f"is not {_JSON_NAMES[kind]}"
        raise Error(f"{what} {problem}")
    return value
