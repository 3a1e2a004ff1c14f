- op: tan
  doc: The tangent.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: tan_grad

- op: asin
  doc: The inverse of sin.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: asin_grad

- op: acos
  doc: The inverse of cos.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: acos_grad

- op: atan
  doc: The inverse of tan.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: atan_grad

- op: sinh
  doc: The hyperbolic sine.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: sinh_grad

- op: cosh
  doc: The hyperbolic cosine.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: cosh_grad

- op: asinh
  doc: The inverse of sinh.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: asinh_grad

- op: acosh
  doc: The inverse of cosh.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: acosh_grad

- op: atanh
  doc: The inverse of tanh.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: atanh_grad

- op: log2
  doc: The logarithm to base 2.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: log2_grad

- op: log10
  doc: The logarithm to base 10.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: log10_grad

- op: logit
  doc: log(x / (1 - x)), with x kept eps away from 0 and 1.
  args: (Tensor x, double eps = 1e-6)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}

- op: erfinv
  doc: The inverse of erf.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: erfinv_grad(out, out_grad)

- op: lgamma
  doc: The logarithm of the magnitude of the gamma function.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: lgamma_grad

- op: gammaln
  doc: The same as lgamma.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}

- op: digamma
  doc: The derivative of lgamma.
  args: (Tensor x)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: digamma_grad

- op: polygamma
  doc: The nth derivative of digamma.
  args: (Tensor x, int n)
  traits: UnaryElementWiseTrait
  inplace: (x -> out)
  kernel: {dtypes: float}
  backward: polygamma_grad

- op: gammaincc
  doc: The regularised upper incomplete gamma function of order x, from y on.
  args: (Tensor x, Tensor y)
  inplace: (x -> out)
  kernel: {dtypes: float}

- op: nextafter
  doc: The float next to x, in the direction of y.
  args: (Tensor x, Tensor y)
  traits: BinaryElementWiseTrait, ForwardOnlyTrait
  kernel: {dtypes: "float32, float64"}
