- op: cross_entropy_with_softmax
  doc: The softmax along an axis, and its cross entropy with class numbers or soft labels.
  args: (Tensor input, Tensor label, bool soft_label = false, bool use_softmax = true, bool numeric_stable_mode = true, int ignore_index = -100, int axis = -1)
  output: Tensor(softmax), Tensor(loss)
  inplace: (input -> softmax)
  kernel: {data_type: input, dtypes: float}
  backward: cross_entropy_with_softmax_grad(label, softmax, loss_grad, ...) -> input_grad
  legacy: {op: softmax_with_cross_entropy, input: Logits}

- op: nll_loss
  doc: Minus the log-probability of each label, weighted by class.
  args: (Tensor input, Tensor label, Tensor weight, int64_t ignore_index = -100, str reduction = "mean")
  output: Tensor(out), Tensor(total_weight)
  optional: weight
  kernel: {data_type: input, dtypes: float}
  legacy: {input: X}

- op: bce_loss
  doc: The binary cross entropy of probabilities.
  args: (Tensor input, Tensor label)
  inplace: (input -> out)
  kernel: {dtypes: float}
  backward: bce_loss_grad -> input_grad
  legacy: {input: X}

- op: sigmoid_cross_entropy_with_logits
  doc: The binary cross entropy of logits.
  args: (Tensor x, Tensor label, Tensor pos_weight, bool normalize = false, int ignore_index = -100)
  optional: pos_weight
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: float}

- op: log_loss
  doc: bce_loss, with epsilon added inside the logarithms.
  args: (Tensor input, Tensor label, float epsilon)
  kernel: {dtypes: float}
  legacy: {input: Predicted, label: Labels, out: Loss}

- op: huber_loss
  doc: Half the squared error up to delta, and linear beyond.
  args: (Tensor input, Tensor label, float delta)
  output: Tensor(out), Tensor(residual)
  intermediate: residual
  kernel: {dtypes: float}
  legacy: {input: X, label: Y}

- op: kldiv_loss
  doc: The Kullback-Leibler divergence of log-probabilities from labels.
  args: (Tensor x, Tensor label, str reduction = "mean", bool log_target = false)
  kernel: {data_type: x, dtypes: float}
  legacy: {label: Target, out: Loss}

- op: label_smooth
  doc: Mixes labels with a prior distribution, or the uniform one.
  args: (Tensor label, Tensor prior_dist, float epsilon = 0.0f)
  optional: prior_dist
  kernel: {data_type: label, dtypes: float}
  legacy: {label: X}
