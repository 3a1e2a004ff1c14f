import pir


@pir.custom_op
def softer(x, slope=1.0):
    return pir.ops.tanh(pir.ops.scale(x, slope))


@pir.custom_op
def repeated(x, times: int):
    return pir.ops.tile(x, [times])


@pir.custom_op(
    body="""
    func.func @body(%x: tensor<?xf32>) -> tensor<?xf32> {
      %r = linalg.sqrt ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
)
def root(x): ...
