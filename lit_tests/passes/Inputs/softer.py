import pir


@pir.custom_op
def softer(x, slope=1.0):
    return pir.ops.tanh(pir.ops.scale(x, slope))


@pir.custom_op
def repeated(x, times: int):
    return pir.ops.tile(x, [times])
