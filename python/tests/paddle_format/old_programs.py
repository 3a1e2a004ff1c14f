"""Writes .pdmodel files with Paddle's own message classes, and runs them in Paddle Inference."""

import io

import numpy as np
from paddle import inference
from paddle.base.proto import framework_pb2 as proto

from pir.formats.paddle.parameters import write_parameters
from pir.formats.paddle.tags import DTYPE_CODES

KINDS = {  # an attribute's type and field, alone and in a list
    bool: ((proto.BOOLEAN, "b"), (proto.BOOLEANS, "bools")),
    int: ((proto.INT, "i"), (proto.INTS, "ints")),
    float: ((proto.FLOAT, "f"), (proto.FLOATS, "floats")),
    str: ((proto.STRING, "s"), (proto.STRINGS, "strings")),
}


class OldProgram:
    """Has only the attributes that it is given, as a file from an early release does."""

    def __init__(self, **inputs):
        self.message, self.inputs, self.weights = proto.ProgramDesc(), inputs, {}
        self.block = self.message.blocks.add(idx=0, parent_idx=-1)
        for name, kind in (("feed", "FEED_MINIBATCH"), ("fetch", "FETCH_LIST")):
            self.block.vars.add(name=name, persistable=True).type.type = proto.VarType.Type.Value(
                kind
            )
        for column, (name, array) in enumerate(inputs.items()):
            self.declare(name, array.shape, array.dtype.name).need_check_feed = True
            self.op("feed", {"X": "feed"}, {"Out": name}, col=column)

    def declare(self, name, shape=(), dtype="float32"):
        variable = self.message.blocks[0].vars.add(name=name)
        variable.type.type = proto.VarType.DENSE_TENSOR
        variable.type.dense_tensor.tensor.data_type = DTYPE_CODES[dtype]
        variable.type.dense_tensor.tensor.dims.extend(shape)
        return variable

    def weight(self, name, array, shape=None):
        self.weights[name] = array
        self.declare(
            name, array.shape if shape is None else shape, array.dtype.name
        ).persistable = True

    def op(self, type, inputs, outputs, **attributes):
        """A slot holds names, with spaces between them. `outputs` may be the name in `Out`."""
        op = self.block.ops.add(type=type)
        outputs = {"Out": outputs} if isinstance(outputs, str) else outputs
        for slots, given in ((op.inputs, inputs), (op.outputs, outputs)):
            for slot, names in given.items():
                slots.add(parameter=slot, arguments=names.split())
        for name in " ".join(outputs.values()).split():
            if name not in (each.name for each in self.message.blocks[0].vars):
                self.declare(name)
        for name, value in attributes.items():
            is_list = isinstance(value, list)
            kind, field = KINDS[(value or [0])[0].__class__ if is_list else value.__class__][
                is_list
            ]
            op.attrs.add(name=name, type=kind, **{field: value})
        return op

    def nest(self, op):
        """Later ops go in a new block of this one, until `block` is set back."""
        index = len(self.message.blocks)
        op.attrs.add(name="sub_block", type=proto.BLOCK, block_idx=index)
        self.block = self.message.blocks.add(idx=index, parent_idx=self.block.idx)

    def fetch(self, names):
        self.block = self.message.blocks[0]
        for column, name in enumerate(names.split()):
            self.op("fetch", {"X": name}, "fetch", col=column)
        return self

    def save(self, folder, program="inference.pdmodel", weights="inference.pdiparams"):
        (folder / program).write_bytes(self.message.SerializeToString())
        if self.weights and weights:
            (folder / weights).write_bytes(stored(self.weights))
        return folder / program


def stored(weights):
    write_parameters(file := io.BytesIO(), weights)
    return file.getvalue()


def run_in_paddle(path, *inputs):
    weights = path.with_suffix(".pdiparams")
    config = inference.Config(str(path), str(weights) if weights.exists() else "")
    config.disable_onednn()
    config.switch_ir_optim(False)
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    for name, array in zip(predictor.get_input_names(), inputs, strict=True):
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]


def assert_same(found, expected):
    for position, (have, want) in enumerate(zip(found, expected, strict=True)):
        np.testing.assert_allclose(
            have, want, 1e-5, 1e-5, strict=True, err_msg=f"output {position}"
        )
