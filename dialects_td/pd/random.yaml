# A `seed` other than 0 makes an op give the same numbers at every call, as in Paddle.

- op: uniform
  doc: Draws evenly from min up to max, which is left out.
  args: >
    (IntArray shape, DataType dtype = DataType::FLOAT32, Scalar min = 0.0, Scalar max = 1.0,
    int seed = 0, Place place = {})
  mutable: shape, min, max
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {data_type: dtype, backend: place, dtypes: float}
  legacy: {op: uniform_random}

- op: uniform_inplace
  doc: uniform, in the shape of x. The first diag_num elements, diag_step + 1 apart, are diag_val.
  args: >
    (Tensor x, float min = -1.0, float max = 1.0, int seed = 0, int diag_num = 0, int diag_step = 0,
    float diag_val = 1.0)
  inplace: (x -> out)
  no_need_buffer: x
  traits: RandomTrait
  kernel: {dtypes: float}
  legacy: {op: uniform_random_inplace}

- op: uniform_random_batch_size_like
  doc: uniform_inplace, in a shape that takes one size from the input.
  args: >
    (Tensor input, int[] shape, int input_dim_idx = 0, int output_dim_idx = 0, float min = -1.0,
    float max = 1.0, int seed = 0, int diag_num = 0, int diag_step = 0, float diag_val = 1.0,
    DataType dtype = DataType::FLOAT32)
  no_need_buffer: input
  traits: RandomTrait
  kernel: {data_type: dtype, dtypes: float}

- op: gaussian
  doc: Draws from a normal distribution.
  args: >
    (IntArray shape, float mean = 0.0, float std = 1.0, int seed = 0,
    DataType dtype = DataType::FLOAT32, Place place = {})
  mutable: shape
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {data_type: dtype, backend: place, dtypes: float}
  legacy: {op: gaussian_random}

- op: gaussian_inplace
  doc: gaussian, in the shape of x.
  args: (Tensor x, float mean = 0.0, float std = 1.0, int seed = 0)
  inplace: (x -> out)
  no_need_buffer: x
  traits: RandomTrait
  kernel: {dtypes: float}

- op: randint
  doc: Draws integers evenly from low up to high, which is left out.
  args: (int low, int high, IntArray shape, DataType dtype = DataType::INT64, Place place = {})
  mutable: shape
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {data_type: dtype, backend: place, dtypes: "int32, int64"}

- op: randperm
  doc: The numbers below n, in a random order.
  args: (int n, DataType dtype = DataType::INT64, Place place = {})
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {data_type: dtype, backend: place, dtypes: "float32, float64, int32, int64"}

- op: bernoulli
  doc: 1 with the probability x, else 0.
  args: (Tensor x)
  traits: RandomTrait, ForwardOnlyTrait, UnaryElementWiseTrait
  kernel: {dtypes: float}

- op: multinomial
  doc: Draws positions along the last axis, each in proportion to its weight in x.
  args: (Tensor x, Scalar(int) num_samples = 1, bool replacement = false)
  mutable: num_samples
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {data_type: x, dtypes: float}

- op: gumbel_softmax
  doc: >
    The softmax of x plus Gumbel noise, over the temperature. If `hard`, the largest becomes 1 and
    the others 0, while the gradient stays that of the softmax.
  args: (Tensor x, float temperature = 1.0, bool hard = false, int axis = -1)
  traits: RandomTrait, UnaryElementWiseTrait
  kernel: {dtypes: float}

- op: standard_gamma
  doc: Draws from gamma distributions of the shapes x and the scale 1.
  args: (Tensor x)
  traits: RandomTrait, ForwardOnlyTrait, UnaryElementWiseTrait
  kernel: {dtypes: "float32, float64"}

- op: dirichlet
  doc: Draws proportions, by the concentrations along the last axis.
  args: (Tensor alpha)
  traits: RandomTrait, ForwardOnlyTrait, UnaryElementWiseTrait
  kernel: {dtypes: "float32, float64"}

- op: poisson
  doc: Draws from Poisson distributions of the means x.
  args: (Tensor x)
  traits: RandomTrait, ForwardOnlyTrait, UnaryElementWiseTrait
  kernel: {dtypes: "float32, float64"}

- op: binomial
  doc: How many of `count` trials succeed, each with the probability `prob`, as int64.
  args: (Tensor count, Tensor prob)
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {dtypes: "float32, float64"}

- op: class_center_sample
  doc: >
    The classes among the labels, in order, and then others at random up to num_samples. It also
    gives each label's position among those.
  args: >
    (Tensor label, int num_classes, int num_samples, int ring_id = 0, int rank = 0, int nranks = 1,
    bool fix_seed = false, int seed = 0)
  output: Tensor(remapped_label), Tensor(sampled_local_class_center)
  traits: RandomTrait, ForwardOnlyTrait
  kernel: {dtypes: "int32, int64"}
