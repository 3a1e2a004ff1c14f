"""A use of each op, above all where ONNX's meaning is not Paddle's."""

import numpy as np

from .models import Fixed, floats, integers, weight

CASES = []


def case(text, **values):
    CASES.append((text, values))


X, IMAGE = floats(2, 3, 4), floats(2, 4, 5, 6)
UNIT, POSITIVE = np.tanh(X), 1 + X * X
WHOLE, TRUTHS = integers(-9, 9, 2, 3, 4), X > 0
BYTES = integers(0, 256, 1, 2, 4, 4, dtype="uint8")
SPECIAL = np.float32([0, 1, -np.inf, np.inf, np.nan])
SIGNS = {"a": np.int64([7, -7, 7, -7]), "b": np.int64([2, 2, -2, -2])}
END = 2**63 - 1


def each_of(op_types, operands, **values):
    """Several ops in one model, whose results are joined."""
    names = op_types.split()
    nodes = [f"y{name} = {name}({operands})" for name in names]
    case("\n".join([*nodes, f"y = Concat<axis=0>(y{', y'.join(names)})"]), **values)


each_of("Abs Asinh Atan Ceil Cos Cosh Erf Exp Floor Neg Sign Sin Sinh Tanh Identity", "x", x=X)
each_of("Acos Asin Atanh Tan", "x", x=UNIT)
each_of("Acosh Log Reciprocal Sqrt", "x", x=POSITIVE)
each_of("Relu Sigmoid HardSwish Mish Softplus Softsign LeakyRelu Elu Celu Selu", "x", x=X * 4)
each_of("HardSigmoid Gelu Shrink ThresholdedRelu", "x", x=X * 4)
each_of("Add Sub Mul Div Pow Max Min Sum Mean PRelu", "a, b", a=POSITIVE, b=floats(3, 1))
each_of("Equal Less LessOrEqual Greater GreaterOrEqual", "a, b", a=WHOLE, b=WHOLE[0])
each_of("And Or Xor", "a, b", a=TRUTHS, b=TRUTHS[0])
each_of("BitwiseAnd BitwiseOr BitwiseXor", "a, b", a=WHOLE, b=WHOLE[0])
each_of("IsNaN IsInf", "x", x=SPECIAL)
each_of("Div Mod", "a, b", **SIGNS)
case("y = Mod<fmod=1>(a, b)", **SIGNS)
case("y = Mod<fmod=1>(a, b)", a=X * 5, b=floats(4))
case("y = Round(x)", x=np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 0.49999997]))
case("y = Pow(x, e)", x=WHOLE, e=integers(0, 6, 4))
case("y = Pow(x, e)", x=abs(WHOLE), e=0.5)
case("y = Not(x)", x=TRUTHS)
case("y = BitwiseNot(x)", x=WHOLE)
case('y = BitShift<direction="LEFT">(x, n)', x=BYTES, n=Fixed(np.uint8(3)))
case("y = IsInf<detect_negative=0>(x)", x=SPECIAL)
case("y = Cast<to=6>(x)", x=X * 5)
case("y = CastLike(x, like)", x=X, like=TRUTHS)
case("y = BitCast<to=3>(x)", opset=26, x=BYTES)
case("y = Clip<min=-0.5>(x)", opset=9, x=X)
case("y = Clip(x, low, high)", x=X, low=0.5, high=-0.5)
case("y = Clip(x, , high)", x=WHOLE, high=np.array(3))
case("y = Where(c, a, b)", c=TRUTHS, a=floats(4), b=floats(3, 1))

for opset in (11, 13):
    each_of("Softmax LogSoftmax Hardmax", "x", opset=opset, x=X)

case("y = Shape<start=-2>(x)", x=X)
case("y = Size(x)", x=X)
case("s = Shape(x)\ny = ConstantOfShape(s)", x=X)
case("y = Range(a, b, c)", a=np.array(10), b=np.array(-3), c=-4)
case("y = EyeLike<k=1, dtype=7>(x)", x=X[0])
case("y = Trilu<upper=0>(x, k)", x=X, k=np.array(-1))
case("y = OneHot<axis=1>(x, n, v)", x=WHOLE, n=5, v=[2.0, 3.0])

case("y = Reshape(x, s)", x=X, s=[0, -1, 2])
case("y = Reshape(x, s)", x=floats(0, 3, 4), s=np.int64([0, 0, 2, 2]))
case("y = Reshape<allowzero=1>(x, s)", x=floats(0, 3), s=[3, 0])
case("y = Flatten<axis=-1>(x)", x=X)
case("y = Squeeze<axes=[-1]>(x)", opset=11, x=X[..., :1])
case("y = Unsqueeze(x, axes)", x=X, axes=[4, -4, 0])
case("y = Transpose(x)", x=X)
case("y = Expand(x, s)", x=floats(3, 1), s=np.int64([2, 1, 4]))
case("y = Tile(x, n)", x=X, n=np.int64([1, 2, 3]))
case("a, b, c = Split<axis=1, num_outputs=3>(x)", x=floats(2, 7))
case("a, b = Split<axis=-1, split=[1, 3]>(x)", opset=11, x=X)
case("y = Slice<starts=[1], ends=[99], axes=[2]>(x)", opset=9, x=X)
case("y = Slice(x, a, b, axes, steps)", x=X, a=[-9], b=[-END], axes=[2], steps=[-1])
case("y = Slice(x, a, b)", x=X, a=np.int64([-1, 1]), b=np.int64([END, -1]))
case("y = Pad<pads=[0, 1, -1, 0, 0, 2], value=1.5>(x)", opset=9, x=X)
case("y = Pad(x, p, v, axes)", x=X, p=np.int64([2, -1]), v=np.array(3, "float32"), axes=[-1])
case("y = CenterCropPad(x, s)", x=X, s=[3, 2, 7])
case('y = DepthToSpace<blocksize=2, mode="CRD">(x)', x=floats(1, 8, 2, 3))
case("y = DepthToSpace<blocksize=2>(x)", x=floats(1, 8, 2, 3))
case("y = SpaceToDepth<blocksize=2>(x)", x=floats(1, 3, 4, 6))

case("y = Gather<axis=1>(x, i)", x=X, i=integers(-3, 3, 2, 2))
case("y = Gather<axis=-1>(x, i)", x=X, i=-1)
case("y = GatherElements<axis=2>(x, i)", x=TRUTHS, i=integers(-4, 4, 2, 2, 5))
case("y = GatherND<batch_dims=1>(x, i)", x=X, i=integers(-3, 3, 2, 5, 1))
case("y = Scatter<axis=1>(x, i, u)", opset=9, x=X[0], i=[[3, 0]], u=floats(1, 2))
case('y = ScatterElements<reduction="max">(x, i, u)', x=X[0], i=[[-1], [2]], u=floats(2, 1))
for reduction in ("add", "mul"):
    case(f'y = ScatterND<reduction="{reduction}">(x, i, u)', x=X, i=[[1, -1]] * 2, u=floats(2, 4))
case('y = TensorScatter<mode="circular">(x, u, i)', opset=24, x=X, u=floats(2, 2, 4), i=[2, 0])
case("y = Compress<axis=2>(x, c)", x=X, c=np.array([False, True, True]))
case("y = NonZero(x)", x=WHOLE)
case("y = ReverseSequence(x, n)", x=floats(4, 3, 2), n=np.int64([1, 4, 3]))
case("y, first, inverse, counts = Unique<sorted=0>(x)", x=WHOLE)

REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
each_of(" ".join(f"Reduce{each}" for each in REDUCTIONS.split()), "x, a", x=POSITIVE, a=[-1, 0])
case("y = ReduceMean<axes=[1], keepdims=0>(x)", opset=11, x=WHOLE.astype("int32"))
case("y = ReduceL1<noop_with_empty_axes=1>(x)", x=X)
case("y = ReduceMax(x, axes)", x=floats(2, 0), axes=[1])
case("y = ArgMax<axis=-1, select_last_index=1>(x)", x=np.sign(X))
case("y = ArgMin<keepdims=0>(x)", x=X)
case("y, i = TopK<largest=0>(x, k)", x=np.sign(X), k=np.int64([3]))
case("y = CumSum<exclusive=1, reverse=1>(x, axis)", x=X, axis=np.array(-2, "int32"))
case("y = CumProd(x, axis)", opset=26, x=X, axis=1)

case("y = MatMul(a, b)", a=X, b=floats(4))
case("y = Gemm<alpha=0.5, beta=2.0, transA=1, transB=1>(a, b, c)", a=X[0], b=floats(5, 3), c=1.0)
case('y = Einsum<equation="...ij, ...kj">(a, b)', a=X, b=floats(2, 5, 4))
case("y = Det(x)", is_open=False, x=floats(2, 3, 3))

case("y = Conv<group=2>(x, w, b)", x=floats(1, 4, 3, 4, 5), w=weight(6, 2, 1, 2, 3), b=weight(6))
case(
    "y = ConvTranspose<strides=[2, 3], output_shape=[10, 16]>(x, w)", x=IMAGE, w=weight(4, 2, 3, 3)
)
case(
    "y = DeformConv<pads=[1, 0, 0, 1]>(x, w, offsets)",
    opset=22,
    is_open=False,
    x=IMAGE,
    w=weight(3, 4, 2, 2),
    offsets=floats(2, 8, 5, 6),
)
case("y = Col2Im<pads=[1, 0], strides=[2]>(x, image, block)", x=X, image=[8], block=[3])
for order in (0, 1):
    window = f"kernel_shape=[2, 3], pads=[1, 0, 0, 1], storage_order={order}"
    case(f"y, i = MaxPool<{window}>(x)", x=IMAGE)
case("y = MaxPool<kernel_shape=[2, 2]>(x)", x=BYTES)
case("y = AveragePool<kernel_shape=[3]>(x)", x=X)
case("y = LpPool<kernel_shape=[2, 2], p=3>(x)", x=IMAGE)
each_of("GlobalAveragePool GlobalMaxPool GlobalLpPool", "x", x=IMAGE)
case("y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, i)", x=floats(1, 2, 2), i=[[[1, 2], [4, 7]]])

STATISTICS = {"s": weight(4), "b": weight(4), "m": weight(4), "v": Fixed(POSITIVE[0, 0])}
case("y = BatchNormalization(x, s, b, m, v)", x=IMAGE, **STATISTICS)
case("y, p, q = BatchNormalization<training_mode=1>(x, s, b, m, v)", x=IMAGE, **STATISTICS)
case("y = InstanceNormalization(x, s, s)", x=IMAGE, s=weight(4))
case("y = GroupNormalization<num_groups=2>(x, s, s)", is_open=False, x=IMAGE, s=weight(4))
case("y, mean, scale = LayerNormalization<axis=1>(x, s)", x=X, s=weight(3, 4))
case("y = RMSNormalization(x, s)", opset=23, x=X, s=weight(4))
case("y = MeanVarianceNormalization(x)", x=IMAGE)
case("y = LpNormalization<p=1, axis=1>(x)", x=X)
case("y = LRN<size=3, alpha=0.3>(x)", x=IMAGE)
case("y = Attention<is_causal=1>(q, k, k)", opset=23, is_open=False, q=IMAGE, k=floats(2, 2, 5, 6))
case("y = SoftmaxCrossEntropyLoss<ignore_index=1>(x, t)", x=X, t=integers(0, 3, 2, 4))

case('y = Upsample<mode="linear", scales=[1.0, 1.0, 2.0, 1.5]>(x)', opset=7, x=IMAGE)
case("y = Resize(x, s)", opset=10, x=IMAGE, s=[1.0, 1.0, 0.6, 1.5])
case('y = Resize<mode="linear">(x, , s)', x=IMAGE, s=np.float32([1, 1, 0.7, 1.3]))
case('y = Resize<mode="cubic", antialias=1>(x, , , s)', x=IMAGE, s=[2, 4, 3, 4])
case('y = Resize<axes=[3, 2], keep_aspect_ratio_policy="not_larger">(x, , , s)', x=IMAGE, s=[9, 9])
case(
    'y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize",'
    " extrapolation_value=9.0>(x, roi, , s)",
    x=IMAGE,
    roi=[0, 0, 0.3, -0.2, 1, 1, 1.2, 0.7],
    s=[2, 4, 4, 5],
)
case("y = AffineGrid(theta, s)", theta=floats(2, 2, 3), s=[2, 1, 3, 4])
for mode, padding in (("linear", "zeros"), ("cubic", "zeros"), ("cubic", "reflection")):
    settings = f'mode="{mode}", padding_mode="{padding}"'
    case(f"y = GridSample<{settings}>(x, grid)", x=IMAGE, grid=floats(2, 3, 4, 2))
case(
    "y = RoiAlign<output_height=2, output_width=3, sampling_ratio=2>(x, boxes, images)",
    is_open=False,
    x=IMAGE,
    boxes=np.float32([[0, 1, 4, 4], [1.5, 0, 5, 3], [2, 2, 3, 4]]),
    images=np.int64([1, 0, 1]),
)
case(
    "y = NonMaxSuppression(boxes, scores, most, iou, least)",
    boxes=floats(2, 20, 4),
    scores=floats(2, 3, 20),
    most=[5],
    iou=np.float32([0.2]),
    least=[0.0],
)

ZERO, STEP = Fixed(np.uint8(121)), 0.05
case("y = QuantizeLinear(x, s)", x=np.float32([0.5, 1.5, 2.5, -3, 999]), s=1.0)
case("y = QuantizeLinear(x, s, z)", x=X, s=[0.01, 0.1, 1], z=Fixed(np.int8([0, 5, -5])))
case("y = DequantizeLinear<axis=3, block_size=2>(x, s)", x=BYTES, s=weight(1, 2, 4, 2))
case("y, s, z = DynamicQuantizeLinear(x)", x=X)
case("y = MatMulInteger(x, x, z, z)", x=BYTES, z=ZERO)
case("y = QLinearMatMul(x, s, z, x, s, z, t, z)", x=BYTES, s=STEP, z=ZERO, t=0.7)
case("y = ConvInteger<pads=[1, 1, 1, 1]>(x, w, z)", x=BYTES, w=Fixed(BYTES[..., :3, :3]), z=ZERO)
case(
    "y = QLinearConv(x, s, z, w, s, z, t, z)",
    x=BYTES,
    w=Fixed(BYTES[..., :1, :1]),
    s=STEP,
    z=ZERO,
    t=0.7,
)
case("y, mask = Dropout(x, ratio)", x=X, ratio=0.5)

case("y = DFT<onesided=1>(x, n)", is_open=False, x=floats(2, 6, 1), n=8)
case("y = DFT<inverse=1, axis=1>(x)", opset=17, is_open=False, x=floats(2, 4, 2))
case("w = HannWindow(n)\ny = STFT(x, hop, w)", is_open=False, x=floats(2, 20, 1), hop=3, n=8)
case("y = MelWeightMatrix(n, m, rate, low, high)", n=6, m=32, rate=8000, low=20.0, high=4000.0)

case(
    """parts = SplitToSequence<axis=2, keepdims=0>(x)
    first = SequenceAt(parts, i)
    fewer = SequenceErase(parts, i)
    more = SequenceInsert(fewer, first)
    y = ConcatFromSequence<axis=0, new_axis=1>(more)""",
    is_open=False,
    x=X,
    i=-3,
)
case("e = SequenceEmpty()\ns = SequenceInsert(e, x)\ny = SequenceLength(s)", x=X)


def recurrent(op_type, gates, settings, outputs="y, h", **more):
    sides = 2 if "bidirectional" in settings else 1
    weights = {"w": (gates * 5, 4), "r": (gates * 5, 5), "b": (gates * 10,), **more}
    values = {name: weight(sides, *shape) for name, shape in weights.items()}
    operands = "x, w, r, b, lengths, start" + ", start, p" * bool(more)
    text = f"{outputs} = {op_type}<hidden_size=5, {settings}>({operands})"
    case(text, x=floats(3, 2, 4), lengths=np.int32([2, 3]), start=floats(sides, 2, 5), **values)


recurrent("LSTM", 4, 'direction="bidirectional"', "y, h, c")
recurrent("LSTM", 4, 'direction="reverse"', "y, h, c", p=(15,))
recurrent("GRU", 3, "linear_before_reset=1")
recurrent("GRU", 3, "clip=0.5")
recurrent("RNN", 1, 'activations=["LeakyRelu"], activation_alpha=[0.3]')
