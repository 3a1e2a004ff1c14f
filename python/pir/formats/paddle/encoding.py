"""Writing records as the JSON that Paddle reads."""

import itertools
import json
import math
from typing import Any

from pir.errors import Error
from pir.formats.paddle import tags
from pir.formats.paddle.graph import Attribute, Block, FileOp, TensorType, Type, Value

_PREFIXES = {name: f"{number}." for number, name in tags.DIALECTS.items()}


def encode(top: Block) -> bytes:
    header = {"magic": "pir", "trainable": True, "version": tags.VERSION}
    document = {"base_code": header, "program": {"regions": [_Encoder().region(top)]}}
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()


class _Encoder:
    def __init__(self) -> None:
        self.numbers = itertools.count()

    def region(self, block: Block) -> dict[str, Any]:
        number = next(self.numbers)
        arguments = [_value(argument, "#") for argument in block.arguments]
        inside = {"#": f"block_{number}", "args": arguments, "ops": [*map(self.node, block.nodes)]}
        return {"#": f"region_{number}", "blocks": [inside]}

    def node(self, node: FileOp) -> dict[str, Any]:
        results = [_value(result, "%") for result in node.results]
        if node.name == "builtin.parameter":
            # A: is_distributed, is_parameter, need_clip. OA: persistable, stop_gradient, trainable.
            flags = [0, 1, 1, node.attributes["parameter_name"]]
            return {"#": "p", "A": flags, "DA": [], "O": results[0], "OA": [1, 1, 0], "QA": []}
        dialect, dot, name = node.name.rpartition(".")
        per_result = {"stop_gradient": Attribute("bool[]", [True] * len(results))}
        if node.name == "fetch":
            per_result["persistable"] = Attribute("bool[]", [True])
        return {
            "#": _PREFIXES[dialect + dot] + name,
            "A": _attributes(node.attributes),
            "I": [{"%": id} for id in node.operands],
            "O": results,
            "OA": _attributes(per_result),
        } | ({"regions": list(map(self.region, node.blocks))} if node.blocks else {})


def _value(value: Value, key: str) -> dict[str, Any]:
    return {key: value.id, "TT": _type(value.type)}


def _type(type: Type) -> dict[str, Any]:
    if isinstance(type, tuple):
        return {"#": "0.t_vec", "D": list(map(_type, type))}
    assert isinstance(type, TensorType)
    element = {"#": tags.ELEMENT_TAGS[type.dtype]}
    return {"#": "0.t_dtensor", "D": [element, type.shape, "NCHW", [], 0]}


def _attributes(attributes: dict[str, Attribute]) -> list[dict[str, Any]]:
    return [{"AT": _attribute(a.type, a.value), "N": name} for name, a in attributes.items()]


def _attribute(type: str, value: Any) -> dict[str, Any]:
    if type.endswith("[]"):
        return {"#": "0.a_array", "D": [_attribute(type[:-2], item) for item in value]}
    tag = tags.ATTRIBUTE_TAGS[type]
    if isinstance(value, float) and not math.isfinite(value):
        return {"#": tag, "VD": str(value).upper()}
    if tag == "0.a_i32" and not -(2**31) <= value < 2**31:
        raise Error(f"the attribute value {value} does not fit Paddle's 32 bits")
    if type == "DataType":
        value = str(value or tags.UNDEFINED_DTYPE[0])
    elif type == "Place":
        value = [tags.PLACES.index(value) if value in tags.PLACES else 0, 0, ""]
    return {"#": tag, "D": value}
