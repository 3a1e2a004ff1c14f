- op: batch_norm
  doc: Normalises each channel by stored statistics, or in training mode by the batch's own.
  args: (Tensor x, Tensor mean, Tensor variance, Tensor scale, Tensor bias, bool is_test = true, float momentum = 0.9f, float epsilon = 1e-5f, str data_format = "NCHW", bool use_global_stats = true, bool trainable_statistics = false)
  output: Tensor(out), Tensor(mean_out), Tensor(variance_out), Tensor(saved_mean), Tensor(saved_variance), Tensor(reserve_space)
  optional: scale, bias
  intermediate: mean_out, variance_out, saved_mean, saved_variance, reserve_space
  inplace: (mean -> mean_out), (variance -> variance_out)
  kernel: {data_type: x, dtypes: float}
  backward: batch_norm_grad(x, scale, bias, mean_out, variance_out, saved_mean, saved_variance, reserve_space, out_grad, momentum, epsilon, data_format, is_test, use_global_stats, trainable_statistics) -> x_grad, scale_grad, bias_grad
  legacy:
    op: batch_norm > sync_batch_norm
    data_format: data_layout
    use_global_stats: = false
    out: Y

- op: layer_norm
  doc: Normalises over the axes from begin_norm_axis on.
  args: (Tensor x, Tensor scale, Tensor bias, float epsilon = 1e-5f, int begin_norm_axis = 1)
  output: Tensor(out), Tensor(mean), Tensor(variance)
  optional: scale, bias
  intermediate: mean, variance
  kernel: {data_type: x, dtypes: float}
  backward: layer_norm_grad(x, scale, bias, mean, variance, out_grad, ...)
  legacy: {out: Y}

- op: dropout
  doc: >
    Zeroes each element with the probability p, and divides the others by 1 - p. At inference, x
    itself. The mode downgrade_in_infer does not divide, and gives x * (1 - p) at inference.
  args: (Tensor x, Tensor seed_tensor, Scalar p = 0.5, bool is_test = true, str mode = "upscale_in_train", int seed = 0, bool fix_seed = false)
  output: Tensor(out), Tensor(mask)
  optional: seed_tensor
  mutable: p
  intermediate: mask
  inplace: (x -> out)
  traits: RandomTrait
  kernel: {data_type: x, dtypes: float}
  backward: dropout_grad(mask, out_grad, p, is_test, mode) -> x_grad
  legacy: {seed_tensor: Seed, p: dropout_prob, mode: dropout_implementation = "downgrade_in_infer"}

- op: group_norm
  doc: Normalises each group of channels of each sample.
  args: (Tensor x, Tensor scale, Tensor bias, double epsilon = 1e-5, int groups = -1, str data_format = "NCHW")
  output: Tensor(y), Tensor(mean), Tensor(variance)
  optional: scale, bias
  intermediate: mean, variance
  kernel: {data_type: x, dtypes: float}
  backward: group_norm_grad(x, scale, bias, y, mean, variance, y_grad, ...)
  legacy: {data_format: data_layout}

- op: instance_norm
  doc: Normalises each channel of each sample.
  args: (Tensor x, Tensor scale, Tensor bias, float epsilon = 1e-5)
  output: Tensor(y), Tensor(saved_mean), Tensor(saved_variance)
  optional: scale, bias
  intermediate: saved_mean, saved_variance
  kernel: {data_type: x, dtypes: float}
  backward: instance_norm_grad(x, scale, bias, saved_mean, saved_variance, y_grad, epsilon)

- op: rms_norm
  doc: Divides by the root mean square over the last axes.
  args: (Tensor x, Tensor scale, int64_t[] normalized_shape = {}, double epsilon = 1e-5)
  output: Tensor(y), Tensor(invvar)
  optional: scale
  intermediate: invvar
  kernel: {data_type: x, dtypes: float}
  backward: rms_norm_grad(x, scale, invvar, y_grad, ...)

- op: affine_channel
  doc: x * scale + bias, with both given for each channel.
  args: (Tensor x, Tensor scale, Tensor bias, str data_layout = "AnyLayout")
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: float}

- op: lrn
  doc: Divides by a power of the sum of squares over n neighbouring channels.
  args: (Tensor x, int n = 5, float k = 2.0, float alpha = 0.0001, float beta = 0.75, str data_format = "AnyLayout")
  output: Tensor(out), Tensor(mid_out)
  intermediate: mid_out
  kernel: {dtypes: float}

- op: spectral_norm
  doc: Divides a weight by its largest singular value, estimated by power iteration from u and v.
  args: (Tensor weight, Tensor u, Tensor v, int dim = 0, int power_iters = 1, float eps = 1e-12f)
  kernel: {data_type: weight, dtypes: float}
