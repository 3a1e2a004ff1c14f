- op: einsum
  doc: Sums products of elements, as an equation in Einstein's notation says.
  args: (Tensor[] x, str equation)
  output: Tensor(out), Tensor[](inner_cache){x.size()}, Tensor[](xshape){x.size()}
  intermediate: inner_cache, xshape
  kernel: {dtypes: "float, int32, int64, complex"}
  legacy: {x: Operands}
