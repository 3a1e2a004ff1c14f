- op: complex
  doc: real + imag * i.
  args: (Tensor real, Tensor imag)
  traits: BinaryElementWiseTrait
  kernel: {dtypes: "float32, float64"}
  legacy: {real: X, imag: Y}

- op: real
  doc: The real part.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: complex}

- op: imag
  doc: The imaginary part.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: complex}

- op: conj
  doc: x, with its imaginary part negated.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: "float, int32, int64, complex"}

- op: angle
  doc: The phase, from -pi to pi.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: "float, complex"}

- op: as_real
  doc: The real and imaginary parts, along a new last axis.
  args: (Tensor x)
  kernel: {dtypes: complex}

- op: as_complex
  doc: The complex numbers whose parts lie along the last axis.
  args: (Tensor x)
  kernel: {dtypes: "float32, float64"}
