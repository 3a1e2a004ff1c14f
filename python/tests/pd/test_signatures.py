"""The op YAML against the C++ classes that Paddle generates from its own."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from pir.graph.core.ops import pd

HEADER = "include/paddle/fluid/pir/dialect/operator/ir/pd_op.h"
CLASSES = {
    match[1]: text
    for text in (Path(find_spec("paddle").origin).parent / HEADER).read_text().split("\nclass ")
    if (match := re.search(r'return "pd_op\.(\w+)"', text))
}


SCHEMAS = [op.schema for op in pd if op.schema.name in CLASSES]


def test_gradient_ops_have_paddles_operands_and_results():
    for schema in (schema for schema in SCHEMAS if schema.forward):
        for ours, kind in ((schema.operands, "operand_s"), (schema.outputs, "result")):
            theirs = re.findall(rf"(\w+)\(\) {{ return {kind}", CLASSES[schema.name])
            assert [argument.name for argument in ours] == theirs, schema.name


@pytest.mark.parametrize("schema", [s for s in SCHEMAS if not s.forward], ids=lambda s: s.name)
def test_names_and_order_are_paddles(schema):
    text = CLASSES[schema.name]
    parameters = re.search(r"OperationArgument &argument, (.*)\);", text)[1]
    typed = re.findall(r"(?:const )?([\w:<>]+)&? (\w+?)_?(?:=\{.*?\}|=[^,]*)?(?:, |$)", parameters)
    assert [a.name for a in schema.args] == [name for _, name in typed]
    assert [a.name for a in schema.operands] == re.findall(r"(\w+)\(\) { return operand_s", text)
    assert [a.name for a in schema.outputs] == re.findall(r"(\w+)\(\) { return result", text)
    for argument, (type, _) in zip(schema.args, typed, strict=True):
        if argument.type in ("float", "double"):  # decides how the attribute is rounded
            assert argument.type == type, argument.name
    if any(argument.is_tensor for argument in schema.args):
        assert bool(schema.inplace) == (f"{schema.name}_" in CLASSES)
