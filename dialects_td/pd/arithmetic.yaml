- op: add
  doc: x + y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: add_grad
  legacy: {op: elementwise_add}

- op: subtract
  doc: x - y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: subtract_grad
  legacy: {op: elementwise_sub}

- op: multiply
  doc: x * y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: multiply_grad
  legacy: {op: elementwise_mul}

- op: divide
  doc: x / y. Integers round towards zero.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: divide_grad(x, y, out, out_grad)
  legacy: {op: elementwise_div}

- op: floor_divide
  doc: x / y, rounded down.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  legacy: {op: elementwise_floordiv}

- op: remainder
  doc: The remainder of x / y, with the sign of y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: remainder_grad
  legacy: {op: elementwise_mod}

- op: maximum
  doc: The larger of x and y, or NaN if either is.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  kernel: {dtypes: "float, int"}
  backward: maximum_grad
  legacy: {op: elementwise_max}

- op: minimum
  doc: The smaller of x and y, or NaN if either is.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, CommutativeTrait
  kernel: {dtypes: "float, int"}
  backward: minimum_grad
  legacy: {op: elementwise_min}

- op: elementwise_pow
  doc: x to the power y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  kernel: {dtypes: "float, int, complex"}
  backward: elementwise_pow_grad

- op: atan2
  doc: The angle of the point (y, x).
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  kernel: {dtypes: float}
  backward: atan2_grad
  legacy: {x: X1, y: X2}

- op: scale
  doc: x * scale + bias, or (x + bias) * scale.
  args: (Tensor x, Scalar scale = 1.0, Scalar bias = 0.0, bool bias_after_scale = true)
  mutable: scale
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: scale_grad(out_grad, scale)

- op: pow
  doc: x to a constant power.
  args: (Tensor x, Scalar y = 1.0)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: pow_grad
  legacy: {y: factor}

- op: clip
  doc: x, limited to the range from min to max.
  args: (Tensor x, Scalar min, Scalar max)
  mutable: min, max
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: clip_grad

- op: abs
  doc: The magnitude of x.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: abs_grad

- op: exp
  doc: e to the power x.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: exp_grad(out, out_grad)

- op: expm1
  doc: exp(x) - 1, accurate near 0.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: expm1_grad(out, out_grad)

- op: log
  doc: The natural logarithm.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: log_grad

- op: log1p
  doc: log(1 + x), accurate near 0.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: log1p_grad

- op: sqrt
  doc: The square root.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, complex"}
  backward: sqrt_grad(out, out_grad)

- op: rsqrt
  doc: 1 / sqrt(x).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: rsqrt_grad(out, out_grad)

- op: tanh
  doc: The hyperbolic tangent.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: tanh_grad(out, out_grad)

- op: erf
  doc: The error function.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: erf_grad

- op: sin
  doc: The sine.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: sin_grad

- op: cos
  doc: The cosine.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: cos_grad

- op: floor
  doc: Rounds down.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: floor_grad(out_grad)

- op: ceil
  doc: Rounds up.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: ceil_grad(out_grad)

- op: trunc
  doc: Rounds towards zero.
  args: (Tensor input)
  traits: UnaryElementWiseTrait
  inplace: (input -> out)
  kernel: {dtypes: "float, int"}
  legacy: {input: X}

- op: round
  doc: Rounds to a number of decimals, halves to the even digit.
  args: (Tensor x, int decimals = 0)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: round_grad(out_grad)

- op: cast
  doc: Converts to another dtype. Floats round towards zero, integers wrap.
  args: (Tensor x, DataType dtype)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: "all, complex"}
  backward: cast_grad(x, out_grad)
  legacy: {dtype: out_dtype}

- op: sign
  doc: >
    -1, 0 or 1, as x is negative, zero or positive.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  backward: sign_grad(out_grad)

- op: square
  doc: x * x.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int, complex"}
  backward: square_grad

- op: reciprocal
  doc: 1 / x.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, complex"}
  backward: reciprocal_grad(out, out_grad)

- op: rint
  doc: Rounds to the nearest integer, halves to the even one.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}

- op: trunc_divide
  doc: x / y, rounded towards zero.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}

- op: fmax
  doc: The larger of x and y, or the other if one is NaN.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  backward: fmax_grad
  legacy: {op: elementwise_fmax}

- op: fmin
  doc: The smaller of x and y, or the other if one is NaN.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  backward: fmin_grad
  legacy: {op: elementwise_fmin}

- op: copysign
  doc: The magnitude of x with the sign of y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}

- op: heaviside
  doc: 0, y or 1, as x is negative, zero or positive.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait
  kernel: {dtypes: "float, int"}
  legacy: {op: elementwise_heaviside}

- op: lerp
  doc: x + weight * (y - x).
  args: (Tensor x, Tensor y, Tensor weight)
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: lerp_grad(x, y, weight, out, out_grad) -> x_grad, y_grad

- op: add_n
  doc: The sum of tensors of one shape.
  args: (Tensor[] inputs)
  kernel: {dtypes: "float, int, complex"}
  legacy: {op: sum, inputs: X}

- op: increment
  doc: x + value.
  args: (Tensor x, float value = 1.0)
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  legacy: {value: step}
