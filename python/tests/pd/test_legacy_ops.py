"""Each op's `legacy` field against Paddle's account of the old op, and its cases in a .pdmodel."""

import contextlib
import warnings

import numpy as np
import paddle
import pytest
from paddle.base.framework import OpProtoHolder

import pir
from pir.formats.paddle.legacy.binding import folded, spellings
from pir.formats.paddle.legacy.converters import CONVERTERS
from pir.formats.paddle.tags import DTYPE_CODES
from pir.graph.core.ops import as_list

from .calls import Call, compare
from .reference import KERNELS, Drawn, draws
from .samples import FORWARD_OPS, Given, arguments, kernel_dtype, mapped

PROTOS = OpProtoHolder.instance().op_proto_map
OPS = [op for op in FORWARD_OPS if op.schema.legacy.names]
BATCH = 30

# Attributes that say how or where to run, that serve training, or that repeat what a type says.
HARMLESS = {
    *("op_role", "op_role_var", "op_namescope", "op_callstack", "op_device", "with_quant_attr"),
    *("use_cudnn", "use_quantizer", "mkldnn_data_type", "force_cpu", "place_type", "in_dtype"),
    *("out_dtype", "dtype", "infer_flags", "unpooling_type", "use_mkldnn", "force_fp32_output"),
    *("Scale_x", "Scale_y", "Scale_out", "head_number"),
}
# Operands that the importer refuses by name.
UNMAPPED = {"MomentumTensor", "Bias", "TolTensor"}


def name_in(names, op, argument):
    """What the old op calls an argument."""
    found = (
        n for spelling in spellings(op.schema, argument) for n in names if folded(n) == spelling
    )
    return next(found, None)


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.schema.name)
def test_every_part_of_the_old_op_has_a_meaning(op):
    schema = op.schema
    proto = PROTOS[schema.legacy.names[0]]
    for output in schema.results:
        assert name_in([each.name for each in proto.outputs], op, output), output.name
    if proto.type not in CONVERTERS:
        ours = {name for argument in schema.args for name in spellings(schema, argument)}
        theirs = {each.name for each in (*proto.inputs, *proto.attrs)} - HARMLESS - UNMAPPED
        assert {name for name in theirs if folded(name) not in ours} == set()


class OldProgram:
    """Made of ops that Paddle itself checks against its descriptions, and then runs."""

    def __init__(self):
        self.program, self.feed, self.outputs = paddle.static.Program(), {}, []
        self.owners = []  # the call that gives each output
        self.block = self.program.global_block()

    def data(self, given):
        name = f"x{len(self.feed)}"
        self.feed[name] = given.array
        variable = self.block.create_var(
            name=name, shape=given.array.shape, dtype=given.array.dtype
        )
        variable.desc.set_need_check_feed(True)
        return variable

    def append(self, call):
        op, proto = call.op, PROTOS[call.op.schema.legacy.names[0]]
        inputs, attributes = self.arguments(op, proto, mapped(self.data, Given, call.args))
        results = {name_in([o.name for o in proto.outputs], op, r): r for r in op.schema.results}
        lists = max(op.schema.result_lists, 1)
        length = (len(call.expected) - len(results)) // lists + 1
        outputs = {}
        for slot in proto.outputs:
            count = length if slot.name in results else len(next(iter(inputs.values()), [0]))
            outputs[slot.name] = [
                self.block.create_var() for _ in range(count if slot.duplicable else 1)
            ]
        if proto.type == "batch_norm":
            outputs |= {"MeanOut": inputs["Mean"], "VarianceOut": inputs["Variance"]}
        self.block.append_op(type=proto.type, inputs=inputs, outputs=outputs, attrs=attributes)
        self.outputs += [variable for slot in results for variable in outputs[slot]]
        self.owners += [call] * len(call.expected)

    def arguments(self, op, proto, args):
        slots = {each.name: each for each in proto.inputs}
        takes_tensor = {each.name: each.support_tensor for each in proto.attrs}
        inputs, attributes = {}, dict(EXTRA.get(op.schema.name, {}))
        for argument in op.schema.args:
            if (value := args[argument.name]) is None or argument.type == "Place":
                continue
            items = as_list(value)
            attribute = name_in([each.name for each in proto.attrs], op, argument)
            if argument.is_tensor or any(isinstance(x, paddle.static.Variable) for x in items):
                is_list = isinstance(value, list)
                fitting = [n for n in slots if slots[n].duplicable == is_list or argument.is_tensor]
                if slot := name_in(fitting, op, argument):
                    inputs[slot] = items
                    if attribute and not argument.is_tensor:  # Paddle wants it all the same
                        attributes[attribute] = old_value(
                            argument, attribute, OVERRIDDEN[argument.kind]
                        )
                elif not argument.is_tensor:
                    if not takes_tensor[attribute]:
                        raise NoOldForm
                    attributes[attribute] = value
            elif attribute:
                attributes[attribute] = old_value(argument, attribute, value)
        return inputs, attributes


EXTRA = {  # attributes that only the old op has
    **{"tril": {"lower": True}, "triu": {"lower": False}, "cast": {"in_dtype": 5}},
    **{"unpool": {"unpooling_type": "max"}, "strided_slice": {"infer_flags": [1] * 4}},
}
OVERRIDDEN = {"int": 1, "float": 1.0, "ints": []}


class NoOldForm(Exception):
    """The old op cannot take the arguments of a case."""


def old_value(argument, attribute, value):
    if argument.kind == "dtype":
        return DTYPE_CODES[value.name]
    if attribute in ("str_value", "rtol", "atol"):
        return repr(float(value))
    convert = float if argument.kind in ("float", "floats") else lambda x: x
    return list(map(convert, value)) if isinstance(value, tuple | list) else convert(value)


def runs_as_old_op(call):
    name, args = call.op.schema.name, call.args
    has_kernel = f"(CPU, Undefined(AnyLayout), {kernel_dtype(call.op, args)})" in KERNELS.get(
        call.op.schema.kernel.func, []
    )
    return has_kernel and not REFUSED_BY_PADDLE.get(name, lambda _: False)(args)


# Arguments that the old op refuses, crashes on, or has no fixed answer for.
REFUSED_BY_PADDLE = {
    "batch_norm": lambda args: args["epsilon"] > 1e-3,
    "deformable_conv": lambda args: args["mask"] is None,
    "empty": lambda args: True,
    "fill": lambda args: isinstance(args["value"], Given),
    "linear_v2": lambda args: True,
    "repeat_interleave": lambda args: args["axis"] < 0,
    "sum": lambda args: args["x"].array.dtype == np.float16,
}


def save_and_run(calls, prefix):
    with paddle.pir_utils.OldIrGuard(), warnings.catch_warnings(action="ignore"):
        old, executor = OldProgram(), paddle.static.Executor(paddle.CPUPlace())
        for call in calls:
            with contextlib.suppress(NoOldForm):
                old.append(call)
        scope = paddle.static.Scope()
        expected = executor.run(old.program, old.feed, old.outputs, scope=scope, return_numpy=False)
        paddle.static.io.prepend_feed_ops(old.program, list(old.feed))
        paddle.static.io.append_fetch_ops(old.program, [x.name for x in old.outputs])
        prefix.with_suffix(".pdmodel").write_bytes(old.program.desc.serialize_to_string())
    return old, list(map(np.array, expected))


@pytest.mark.parametrize(
    "ops",
    [OPS[start : start + BATCH] for start in range(0, len(OPS), BATCH)],
    ids=lambda ops: "-".join(op.schema.name for op in ops),
)
def test_cases(ops, tmp_path):
    calls = [Call(op, arguments(op, each)) for op in ops for each in op.rules.cases]
    old, expected = save_and_run(filter(runs_as_old_op, calls), tmp_path / "model")
    found = pir.compile(pir.load(tmp_path / "model"), optimize=False)(**old.feed)
    for call, have, want in zip(old.owners, found, expected, strict=True):
        is_random = draws(call.op, call.args)
        compare(have, Drawn(want.dtype, want.shape) if is_random else want, repr(call))
