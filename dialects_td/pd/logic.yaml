- op: equal
  doc: x == y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}

- op: not_equal
  doc: x != y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}

- op: less_than
  doc: x < y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: less_equal
  doc: x <= y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: greater_than
  doc: x > y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: greater_equal
  doc: x >= y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: logical_and
  doc: Whether both are nonzero.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: logical_or
  doc: Whether either is nonzero.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: logical_xor
  doc: Whether exactly one is nonzero.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: logical_not
  doc: Whether x is zero.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: bitwise_and
  doc: The bits set in both.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "int, bool"}

- op: bitwise_or
  doc: The bits set in either.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "int, bool"}

- op: bitwise_xor
  doc: The bits set in exactly one.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "int, bool"}

- op: bitwise_not
  doc: Inverts every bit.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "int, bool"}

- op: where
  doc: x where the condition holds, else y.
  args: (Tensor condition, Tensor x, Tensor y)
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: where_grad -> x_grad, y_grad

- op: assert
  doc: Fails the call unless the condition holds.
  args: (Tensor cond, Tensor[] data, int64_t summarize = -1)
  output: ""
  traits: SideEffectTrait
  kernel: {data_type: cond, dtypes: bool, backends: cpu}

- op: isnan
  doc: Whether x is NaN.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  legacy: {op: isnan_v2}

- op: isinf
  doc: Whether x is infinite.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  legacy: {op: isinf_v2}

- op: isfinite
  doc: Whether x is neither infinite nor NaN.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  legacy: {op: isfinite_v2}

- op: isclose
  doc: Whether abs(x - y) <= atol + rtol * abs(y).
  args: (Tensor x, Tensor y, Scalar(double) rtol = 1e-5, Scalar(double) atol = 1e-8, bool equal_nan = false)
  mutable: rtol, atol
  kernel: {data_type: x, dtypes: "float, int"}
  legacy: {x: Input, y: Other}

- op: allclose
  doc: Whether isclose holds everywhere.
  args: (Tensor x, Tensor y, Scalar(double) rtol = 1e-5, Scalar(double) atol = 1e-8, bool equal_nan = false)
  mutable: rtol, atol
  kernel: {data_type: x, dtypes: "float, int"}
  legacy: {x: Input, y: Other}

- op: equal_all
  doc: Whether x and y have one shape and equal elements.
  args: (Tensor x, Tensor y)
  kernel: {dtypes: all}

- op: is_empty
  doc: Whether x has no elements.
  args: (Tensor x)
  kernel: {dtypes: all}

- op: bitwise_left_shift
  doc: Shifts the bits of x up by y.
  args: (Tensor x, Tensor y, bool is_arithmetic = true)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: int}

- op: bitwise_right_shift
  doc: Shifts the bits of x down by y, copying the sign if is_arithmetic.
  args: (Tensor x, Tensor y, bool is_arithmetic = true)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: int}

- op: masked_fill
  doc: x, with the value where the mask holds.
  args: (Tensor x, Tensor mask, Tensor value)
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: all}
  backward: masked_fill_grad -> x_grad, value_grad
