- op: fft_c2c
  doc: >
    The discrete Fourier transform over the axes or, unless `forward`, its inverse. The normalization
    names the direction that divides by the length, "forward" or "backward", or is "ortho".
  args: (Tensor x, int64_t[] axes, str normalization = "backward", bool forward = true)
  kernel: {dtypes: complex}

- op: fft_r2c
  doc: fft_c2c of a real signal. If `onesided`, the last of the axes keeps n / 2 + 1 frequencies.
  args: (Tensor x, int64_t[] axes, str normalization = "backward", bool forward = true, bool onesided = true)
  kernel: {dtypes: "float32, float64"}

- op: fft_c2r
  doc: >
    fft_c2c of a one-sided spectrum, which gives a real signal. Along the last of the axes that has
    `last_dim_size` elements or, if that is 0, 2 * (n - 1).
  args: (Tensor x, int64_t[] axes, str normalization = "backward", bool forward = false, int64_t last_dim_size = 0)
  kernel: {dtypes: complex}

- op: stft
  doc: The spectra of the windowed frames of [batch, time] signals, as [batch, frequency, frame].
  args: (Tensor x, Tensor window, int n_fft, int hop_length, bool normalized = false, bool onesided = true)
  kernel: {data_type: x, dtypes: "float32, float64"}

- op: overlap_add
  doc: The adjoint of frame, which adds up frames where they overlap.
  args: (Tensor x, int hop_length, int axis = -1)
  kernel: {dtypes: "float, int32, int64, complex"}
