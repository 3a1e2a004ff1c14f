"""The gradients of each op's table of cases, against finite differences and against Paddle's."""

from functools import partial

import numpy as np
import paddle
import pytest

import pir
from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import as_list, cinn, pd
from pir.graph.pd.cases import case, f64
from pir.graph.pd.kernel_key import kernels
from pir.ir import dtypes

from ..interpreter import Uninterpretable, interpreted
from .calls import traced
from .reference import KERNELS, draws, in_paddle
from .samples import FORWARD_OPS, arguments, drawn, kernel_dtype, retyped

FLOATS = [dtype for dtype in dtypes.ALL if dtype.is_float]
STEP = 1e-6
BY_CONVENTION = ("fake_", "share_data")  # these have Paddle's gradient, which is not their slope
# For ops whose own cases all sit on a jump, or would take a minute.
INSTEAD = {
    "rnn": [pd.rnn.rules.cases[i] for i in (1, 3)],
    "arange": [case(f64[1].of(0.5), f64[1].of(3.9), f64[1].of(0.25), "float64")],
    "mode": [case(f64[3, 5])],
}
# Between them, these reach the rule of every primitive.
SECOND_ORDER = {
    *("atan2", "divide", "elementwise_pow", "erf", "expm1", "log", "log1p", "maximum", "rsqrt"),
    *("sigmoid", "softmax", "sqrt", "tan", "tanh", "amax", "prod", "concat", "pad", "tile"),
    *("strided_slice", "gather", "scatter", "cumprod", "cummax", "logcumsumexp", "det", "solve"),
    *("matmul", "conv2d", "pool2d", "layer_norm", "where"),
}


def in_float64(op, each):
    args = arguments(op, each)
    for narrow in (dtypes.float16, dtypes.float32):
        args = retyped(op, args, narrow, dtypes.float64)
    return drawn(args)


def floats_among(op, args):
    operands = as_list([args[a.name] for a in op.schema.args if a.is_tensor])
    return [given for given in operands if given.sample.dtype.is_float]


def is_differentiable(op):
    has_kernel = "float64" in kernels()[op.schema.kernel.func].dtypes
    is_random = draws(op, arguments(op, op.rules.cases[0]))
    return has_kernel and not is_random and "ForwardOnlyTrait" not in op.schema.traits


def has_result(op, args, *kinds):
    program, _ = traced(lambda args: as_list(op(**args)), [(args, True)])
    return any(x.dtype in kinds for x in program.main.outputs.values())


def each_of(ops):
    return pytest.mark.parametrize("op", list(ops), ids=lambda op: op.schema.name)


def weighted_sum(results):
    """Each element counts differently."""
    terms = []
    for x in (x for x in results if x.dtype.is_float):
        factors = cinn.reshape(cinn.cos(cinn.iota([x.size], 0, x.dtype)), x.shape)
        terms.append(cinn.reduce_sum(x * factors))
    return pd.add_n([term.astype(dtypes.float64) for term in terms])


def finite_parts(results):
    return [where(cinn.abs(x) < 1e30, x, 0) for x in results if x.dtype.is_float]


def loss_of(op, args, counted):
    program, inputs = traced(
        lambda args: weighted_sum(counted(as_list(op(**args)))), [(args, True)]
    )
    return program.with_weights_as_inputs([*program.weights]), [*inputs, *program.weights.values()]


def runner(program):
    try:
        return interpreted(program)
    except Uninterpretable:
        return pir.compile(program, optimize=False)


def check_by_differences(program, inputs):
    """Along a random direction for each input. Gives the program of gradients."""
    rng, gradient, function = np.random.default_rng(1), pir.grad(program), runner(program)
    floats = [i for i, x in enumerate(inputs) if x.dtype.kind == "f"]
    for i, found in zip(floats, runner(gradient)(*inputs)[1:], strict=True):
        assert found.shape == inputs[i].shape
        direction = rng.normal(size=found.shape)
        moved = (
            [*inputs[:i], inputs[i] + step * direction, *inputs[i + 1 :]] for step in (STEP, -STEP)
        )
        up, down = (function(*each)[0] for each in moved)
        slope, noise = np.vdot(found, direction), 1e-8 * (1 + abs(up))
        np.testing.assert_allclose(
            slope, (up - down) / (2 * STEP), 1e-5, noise, err_msg=f"input {i}"
        )
    return gradient


def is_smooth(op, args):
    """Elements that a case spells out are there for being special."""
    samples = [given.sample for given in floats_among(op, args)]
    return not any(s.elements or (s.bounds and len(set(s.bounds)) == 1) for s in samples)


@each_of(
    op
    for op in FORWARD_OPS
    if is_differentiable(op) and not op.schema.name.startswith(BY_CONVENTION)
)
def test_against_finite_differences(op):
    """With open sizes, and some to the second order."""
    calls = [in_float64(op, each) for each in INSTEAD.get(op.schema.name, op.rules.cases)]
    calls = [args for args in calls if floats_among(op, args) and has_result(op, args, *FLOATS)]
    if not (calls := [args for args in calls if is_smooth(op, args)] or calls[:1]):
        pytest.skip("leads from no float to a float")
    for args in calls:
        program, inputs = loss_of(op, args, finite_parts)
        gradient = check_by_differences(program, inputs)
        if args is calls[0] and op.schema.name in SECOND_ORDER:
            specs = {
                name: pir.Input([None] * x.rank, x.dtype) for name, x in program.main.inputs.items()
            }

            def curvature(gradient=gradient, **tensors):
                return weighted_sum([pd.sin(x) for x in gradient(**tensors)])

            check_by_differences(pir.trace(curvature, **specs), inputs)


TIES = f64[2, 4].of(0, 1, 1, -1, 3, -3, 6, 6)
KINKS = {
    **{
        name: case(TIES)
        for name in ("relu", "relu6", "abs", "leaky_relu", "hardswish", "logsigmoid")
    },
    **{name: case(TIES, f64[4].of(0, 1, 6, -1)) for name in ("maximum", "minimum")},
    **{name: case(TIES, [1]) for name in ("max", "amax", "prod")},
    "clip": case(TIES, -1.0, 3.0),
    "hardtanh": case(TIES, -1.0, 3.0),
    "cumprod": case(f64[2, 4].of(2, 0, 3, 0, 1, 2, 0, 4), 1),
    "p_norm": case(f64[2, 2].of(0, 0, 3, 4)),
    "pool2d": case(f64[1, 1, 3, 4].of(*[0, 1, 1, 1] * 3), [2, 2]),
}


def shape_of(given):
    return given.array.shape


def overwrites_an_update(args):
    rows = from_the_start(args["index"].array)
    return args["overwrite"] and len(np.unique(rows)) < rows.size


def from_the_start(indices):
    """Paddle's gradient kernels crash on negative indices, so these stand for them."""
    return np.asarray(np.maximum(indices, -1 - indices))


# The arguments for which Paddle's gradient kernels fail, or are not the derivative of its own
# forward kernels. Finite differences agree with ours, and a test checks that each still fails.
PADDLES_FAULTS = {
    "batch_norm": lambda a: a["use_global_stats"],  # it reads statistics that nothing has written
    "bilinear_interp": lambda a: a["scale_tensor"] is not None,  # which cannot be float64
    "cross_entropy_with_softmax": lambda a: a["soft_label"],  # ours do not add up to 1
    "group_norm": lambda a: a["scale"] is None,
    "masked_fill": lambda a: shape_of(a["mask"]) != shape_of(a["x"]),  # for the value's gradient
    "matmul": lambda a: a["x"].array.ndim > a["y"].array.ndim > 2 and a["transpose_x"],
    "mish": lambda a: a["lambda"] < 20,  # a threshold that inputs reach
    "nearest_interp": lambda a: a["scale_tensor"] is not None,
    "put_along_axis": lambda a: shape_of(a["values"]) != shape_of(a["indices"]),
    "scatter": overwrites_an_update,
}


def with_gradient(op, results):
    """Those of the results that the op's gradient op takes a gradient of."""
    taken = {argument.name for argument in pd[op.schema.backward].schema.args}
    if len(op.schema.results) == 1:
        return results
    return [
        x for x, out in zip(results, op.schema.results, strict=True) if f"{out.name}_grad" in taken
    ]


def exported_gradients(op, args, prefix):
    """Paddle's, by the names of the inputs, and its feed. It saves the program that gives them."""
    with in_paddle(op, args) as (program, feed, values, results):
        total = sum(
            (x.flatten() * paddle.arange(x.numel(), dtype="float64").cos()).sum()
            for x in with_gradient(op, results)
            if x.dtype == paddle.float64
        )
        inputs = [x for x in as_list([*values.values()]) if isinstance(x, paddle.pir.Value)]
        operands = as_list([values[a.name] for a in op.schema.args if a.is_tensor])
        wrt = [x for x in operands if not x.stop_gradient]
        pairs = zip(wrt, paddle.static.gradients(total, wrt), strict=True)
        names, outputs = zip(
            *((x.name, grad) for x, grad in pairs if grad is not None), strict=True
        )
        executor = paddle.static.Executor(paddle.CPUPlace())
        expected = executor.run(program, feed, list(outputs))
        paddle.static.save_inference_model(prefix, inputs, list(outputs), executor, program=program)
    return dict(zip(names, expected, strict=True)), feed


def has_paddle_kernel(op):
    kernel = "(CPU, Undefined(AnyLayout), float64)"
    return op.schema.backward and kernel in KERNELS.get(op.schema.kernel.func, [])


def calls_for_paddle(op, at_fault):
    """Those that Paddle gets right, or those that it gets wrong."""
    name = op.schema.name
    cases = (*op.rules.cases, *[KINKS.get(name)] * (name in KINKS))
    is_fault = PADDLES_FAULTS.get(name, lambda args: False)
    calls = [in_float64(op, each) for each in cases]
    calls = [args for args in calls if bool(is_fault(args)) == at_fault]
    calls = [args for args in calls if kernel_dtype(op, args) is dtypes.float64]
    calls = [args for args in calls if has_result(op, args, dtypes.float64)]
    for args in calls:
        for given in as_list([args[a.name] for a in op.schema.args if a.is_tensor]):
            if given.sample.dtype.is_signed:
                given.array = from_the_start(given.array)
    return calls


def own_gradients(op, args, names):
    loss, arrays = loss_of(op, args, partial(with_gradient, op))
    return runner(pir.grad(loss, list(names)))(*arrays)[1:]


# Attributes are float32, and Paddle multiplies some before it widens them.
TOLERANCES = 1e-6, 1e-6


@pytest.mark.filterwarnings("ignore:no variable in your model")
@each_of(filter(has_paddle_kernel, FORWARD_OPS))
def test_against_paddle(op, tmp_path):
    """Ours, and those of the program that Paddle exports with its gradient op in it."""
    prefix = str(tmp_path / "inference")
    if not (calls := calls_for_paddle(op, at_fault=False)):
        pytest.skip("Paddle gets every case wrong")
    for args in calls:
        expected, feed = exported_gradients(op, args, prefix)
        answers = [own_gradients(op, args, expected)]
        if op is not pd.batch_norm or args["is_test"]:  # which Paddle sets as it saves
            loaded = pir.load(prefix)
            answers.append(runner(loaded)(*map(feed.get, loaded.main.inputs)))
        for found in answers:
            for have, want in zip(found, expected.values(), strict=True):
                is_finite = np.isfinite(want)
                np.testing.assert_allclose(
                    have[is_finite], want[is_finite], *TOLERANCES, err_msg=str(args)
                )


@pytest.mark.filterwarnings("ignore:no variable in your model")
@each_of(pd[name] for name in PADDLES_FAULTS)
def test_paddle_still_has_each_listed_fault(op, tmp_path):
    def agrees(args):
        try:
            expected, _ = exported_gradients(op, args, str(tmp_path / "inference"))
        except ValueError:  # as Paddle refuses arguments
            return False
        pairs = zip(own_gradients(op, args, expected), expected.values(), strict=True)
        return all(x.shape == y.shape and np.allclose(x, y, *TOLERANCES) for x, y in pairs)

    calls = calls_for_paddle(op, at_fault=True)
    assert calls and not list(filter(agrees, calls))
