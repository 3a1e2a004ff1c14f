- op: relu
  doc: max(x, 0).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: relu_grad(out, out_grad)

- op: relu6
  doc: x, limited to the range from 0 to 6.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: relu6_grad(out, out_grad)

- op: hardswish
  doc: x * relu6(x + 3) / 6.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: hardswish_grad
  legacy: {op: hard_swish}

- op: hardsigmoid
  doc: x * slope + offset, limited to the range from 0 to 1.
  args: (Tensor x, float slope = 0.2f, float offset = 0.5f)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: hardsigmoid_grad(out, out_grad, ...)
  legacy: {op: hard_sigmoid}

- op: sigmoid
  doc: 1 / (1 + exp(-x)).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: sigmoid_grad(out, out_grad)

- op: silu
  doc: x * sigmoid(x).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: silu_grad(x, out, out_grad)

- op: swish
  doc: x * sigmoid(x).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: swish_grad

- op: gelu
  doc: x times the normal distribution function of x, or its approximation by tanh.
  args: (Tensor x, bool approximate = false)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: gelu_grad

- op: softmax
  doc: exp(x), normalised to sum to 1 along an axis.
  args: (Tensor x, int axis = -1)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: softmax_grad(out, out_grad, axis)

- op: leaky_relu
  doc: x, times negative_slope where it is negative.
  args: (Tensor x, double negative_slope = 0.02)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: leaky_relu_grad
  legacy: {negative_slope: alpha}

- op: prelu
  doc: leaky_relu with a learnt slope for "all" elements, each "channel" or each "element".
  args: (Tensor x, Tensor alpha, str data_format = "NCHW", str mode = "all")
  kernel: {data_type: x, dtypes: float}
  backward: prelu_grad

- op: rrelu
  doc: leaky_relu with random slopes from lower to upper or, at inference, with their mean.
  args: (Tensor x, float lower = 0.125f, float upper = 0.33333334f, bool is_test = true)
  output: Tensor(out), Tensor(noise)
  intermediate: noise
  traits: RandomTrait
  kernel: {data_type: x, dtypes: float}

- op: elu
  doc: x, or alpha * (exp(x) - 1) where it is negative.
  args: (Tensor x, float alpha = 1.0f)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: elu_grad(x, out, out_grad, alpha)

- op: celu
  doc: x, or alpha * (exp(x / alpha) - 1) where it is negative.
  args: (Tensor x, float alpha = 1.0)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: celu_grad

- op: selu
  doc: scale * elu(x, alpha).
  args: (Tensor x, float scale = 1.0507009873554805, float alpha = 1.6732632423543772)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: selu_grad(out, out_grad, ...)

- op: softplus
  doc: log(1 + exp(beta * x)) / beta, or x where beta * x passes the threshold.
  args: (Tensor x, double beta = 1.0, double threshold = 20.0)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: softplus_grad

- op: mish
  doc: x * tanh(softplus(x)), with lambda as softplus's threshold.
  args: (Tensor x, float lambda = 20.0f)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: mish_grad
  legacy: {lambda: threshold}

- op: softsign
  doc: x / (1 + abs(x)).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: softsign_grad

- op: softshrink
  doc: x, moved towards 0 by the threshold.
  args: (Tensor x, float threshold = 0.5)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  legacy: {threshold: lambda}

- op: hardshrink
  doc: x, or 0 where it is within the threshold of 0.
  args: (Tensor x, float threshold = 0.5)
  traits: UnaryElementWiseTrait
  kernel: {func: hard_shrink, dtypes: float}
  legacy: {op: hard_shrink}

- op: tanh_shrink
  doc: x - tanh(x).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}

- op: hardtanh
  doc: x, limited to the range from t_min to t_max.
  args: (Tensor x, float t_min = 0, float t_max = 24)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: hardtanh_grad
  legacy: {op: brelu}

- op: stanh
  doc: scale_b * tanh(scale_a * x).
  args: (Tensor x, float scale_a = 0.67f, float scale_b = 1.7159f)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}

- op: thresholded_relu
  doc: x where it is above the threshold, else the value.
  args: (Tensor x, float threshold = 1.0, float value = 0.0)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}

- op: logsigmoid
  doc: log(sigmoid(x)).
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: logsigmoid_grad

- op: log_softmax
  doc: log(softmax(x)).
  args: (Tensor x, int axis = -1)
  traits: UnaryElementWiseTrait
  kernel: {dtypes: float}
  backward: log_softmax_grad(out, out_grad, axis)

- op: swiglu
  doc: silu(x) * y. Without y, the two are the halves of the last axis of x.
  args: (Tensor x, Tensor y)
  optional: y
  kernel: {data_type: x, dtypes: float}
  backward: swiglu_grad

- op: maxout
  doc: The largest of each run of `groups` channels.
  args: (Tensor x, int groups, int axis = 1)
  kernel: {dtypes: float}
