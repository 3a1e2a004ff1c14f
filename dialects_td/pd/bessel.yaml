- op: i0
  doc: The modified Bessel function of the first kind and of order 0.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}

- op: i0e
  doc: i0(x) * exp(-|x|).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}

- op: i1
  doc: The modified Bessel function of the first kind and of order 1.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}

- op: i1e
  doc: i1(x) * exp(-|x|).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
