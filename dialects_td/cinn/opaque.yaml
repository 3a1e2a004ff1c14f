# Ops whose steps depend on one another. Each is a kernel of its own, written as loops.

- op: scan
  doc: >
    The running "sum", "prod", "max", "min" or "logsumexp" along an axis, each element included.
    Sums of floats are kept in float64.
  args: (Tensor x, int axis, str kind)

- op: scatter
  doc: >
    The mirror of gather: x, with each update written at its own index but for the given axes, whose
    positions come from the index tensors. Updates apply in row-major order, and meet what is there
    by "assign", "sum", "prod", "max" or "min". Positions are checked.
  args: (Tensor x, Tensor updates, Tensor[] indices, int64_t[] axes, str kind = "assign")

- op: argsort
  doc: >
    The positions along the last axis that sort x, as many as the one size in `count`. Equal
    elements keep their order, and NaN is larger than any number.
  args: (Tensor x, Size[] count, bool descending = false)

- op: lexsort
  doc: The positions that sort the rows of a matrix as a dictionary would. Equal rows keep their order.
  args: (Tensor rows)

- op: search
  doc: >
    For each value, how many elements of its sorted row are below it or, if `right`, not above it.
    Rows lie along the last axis. `rows` is one row, or has the other axes of `values`.
  args: (Tensor rows, Tensor values, bool right = false)

- op: nms
  doc: >
    Which of the [..., n] candidates survive greedy suppression. Their boxes, [..., n, 4], come best
    first. A box survives if it overlaps no earlier survivor by more than the threshold, which each
    survivor multiplies by eta while it is above 0.5. Unless normalized, sides are 1 longer.
    No more than `limit` survive in a row, unless that is negative. With 8, 16, 24 or 32
    coordinates rather than 4, the boxes are polygons, given corner by corner.
  args: (Tensor boxes, Tensor candidates, float threshold, float eta = 1.0, bool normalized = true, int limit = -1)

- op: det
  doc: The determinants of [..., n, n] matrices.
  args: (Tensor x)

- op: solve
  doc: What [..., n, n] matrices x must multiply to give y, [..., n, m]. Singular ones fail the call.
  args: (Tensor x, Tensor y)

- op: cholesky
  doc: >
    The lower triangular factors of symmetric [..., n, n] matrices, of which only the lower triangle
    is read. One that is not positive definite fails the call.
  args: (Tensor x)

- op: singular_values
  doc: The min(m, n) singular values of [..., m, n] matrices, in any order.
  args: (Tensor x)

- op: recur
  doc: >
    Runs an "LSTM", "GRU", "RNN_TANH" or "RNN_RELU" cell over x, which is [steps, batch, gates] and
    holds the input's share of each gate. The hidden state's share is its product with the weight,
    [hidden, gates], plus the bias. The state is [1 or 2, batch, hidden]. Each sequence stops at its
    length, and gives zeros after it.
  args: (Tensor x, Tensor weight, Tensor bias, Tensor state, Tensor lengths, str cell)
  output: Tensor(out), Tensor(final_state)

- op: difference
  doc: >
    How far x is from a reference, as an int64. Of floats: the widest gap, in parts in 10^digits of
    the largest finite magnitude, or -1 if a NaN or an infinity lacks its match. Of other dtypes:
    the number of unequal elements.
  args: (Tensor x, Tensor reference, int64_t digits = 6)
