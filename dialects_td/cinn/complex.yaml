# Kernels only see real tensors, so the first two ops are all that can touch a complex one.

- op: as_real
  doc: The memory of complex x, seen with a last axis that holds each real and imaginary part.
  args: (Tensor x)

- op: as_complex
  doc: The inverse of as_real.
  args: (Tensor x)

- op: fft
  doc: >
    The discrete Fourier transform of each row of [..., n, 2] real and imaginary parts, unscaled.
    It is computed in float64, and takes O(n log n) steps for any n.
  args: (Tensor x)
