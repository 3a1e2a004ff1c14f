# Operands have the result's shape, or rank 0, and one dtype.

- op: add
  doc: x + y.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: subtract
  doc: x - y.
  args: (Tensor x, Tensor y)

- op: multiply
  doc: x * y.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: divide
  doc: x / y. Integers round towards zero.
  args: (Tensor x, Tensor y)

- op: floor_divide
  doc: Integer division, rounded down.
  args: (Tensor x, Tensor y)

- op: remainder
  doc: The remainder of x / y, with the sign of y.
  args: (Tensor x, Tensor y)

- op: maximum
  doc: The larger of x and y, or NaN if either is.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: minimum
  doc: The smaller of x and y, or NaN if either is.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: pow
  doc: x to the power y.
  args: (Tensor x, Tensor y)

- op: atan2
  doc: The angle of the point (y, x).
  args: (Tensor x, Tensor y)

- op: bitwise_and
  doc: The bits set in both.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: bitwise_or
  doc: The bits set in either.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: bitwise_xor
  doc: The bits set in exactly one.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: equal
  doc: x == y.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: not_equal
  doc: x != y.
  args: (Tensor x, Tensor y)
  traits: CommutativeTrait

- op: less_than
  doc: x < y.
  args: (Tensor x, Tensor y)

- op: less_equal
  doc: x <= y.
  args: (Tensor x, Tensor y)

- op: abs
  doc: The magnitude of x.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: exp
  doc: e to the power x.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: expm1
  doc: exp(x) - 1, accurate near 0.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: log
  doc: The natural logarithm.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: log1p
  doc: log(1 + x), accurate near 0.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: sqrt
  doc: The square root.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: tanh
  doc: The hyperbolic tangent.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: erf
  doc: The error function.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: sin
  doc: The sine.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: cos
  doc: The cosine.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: floor
  doc: Rounds down.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: ceil
  doc: Rounds up.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: trunc
  doc: Rounds towards zero.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: round
  doc: Rounds to the nearest integer, halves to the even one.
  args: (Tensor x)
  traits: UnaryElementWiseTrait

- op: cast
  doc: Converts to another dtype. Floats round towards zero, integers wrap.
  args: (Tensor x, DataType dtype)
  traits: UnaryElementWiseTrait

- op: quantize
  doc: >
    The nearest integer, with halves going to the even one, wrapped into a dtype of 8 or 16 bits.
    The result is arbitrary unless x is a float32 of a magnitude below 2^22.
  args: (Tensor x, DataType dtype)
  traits: UnaryElementWiseTrait

- op: select
  doc: x where the condition holds, else y.
  args: (Tensor condition, Tensor x, Tensor y)

- op: checked
  doc: x. Computing an element for which the condition does not hold fails the call with the message.
  args: (Tensor condition, Tensor x, str message)
