"""Products in int8 and bfloat16, against their definitions in NumPy, on every microkernel."""

import platform
import random
from functools import partial

import ml_dtypes
import numpy as np
import pytest

import pir
from pir import ops
from pir.contract.microkernels import MICROKERNELS
from pir.contract.targets import TARGETS, extended_target, target_named
from pir.driver.compiler import build_artifact
from pir.driver.sensitivity import Search
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import known
from pir.ir import dtypes
from pir.ir.scalar import Scalar
from pir.kernel.core.vectors import lanes_of, vector_of
from pir.kernel.cpu import dot_products, machine_code, toolchain
from pir.runtime.host import cpu_features

from ..random_graphs import guarded
from ..random_graphs.checking import scheduled
from ..random_graphs.reference import conv2d

F32 = np.float32
NATIVE = extended_target("native").microkernels_for("int8")[0]


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(F32)


def on_grid(x, axes):
    """What 8 bits keep of activations, with one range across the axes."""
    high, low = (f(x, axes, keepdims=True, initial=0) * F32(1 / 254) for f in (np.max, np.min))
    step = np.maximum(high - low, F32(1e-30))
    return np.rint(x * (1 / step)).astype(float) * step


def by_columns(w, axes, kernel=NATIVE, after_relu=False):
    """The first of the axes is the depth, whose neighbours some microkernels add in pairs."""
    diffuses = after_relu and w[0, 0].size > 1
    largest = abs(w).max(axes, keepdims=True)
    if kernel.pairs:
        depth = np.atleast_1d(axes)[0]
        pairs = np.add.reduceat(w, range(0, w.shape[depth], 2), depth)
        largest = np.maximum(largest, abs(pairs).max(axes, keepdims=True))
    step = np.maximum(largest / F32(127 - diffuses), F32(1e-30))
    taps = (w / step).reshape(*w.shape[:2], *([-1] if diffuses else [*w.shape[2:], 1]))
    sums = np.rint(taps.cumsum(-1, float).astype(F32))
    return np.diff(sums, prepend=0).reshape(w.shape) * step


def in_halves(x, axes=None, kernel=None, after_relu=False):
    return x.astype(ml_dtypes.bfloat16).astype(float)


ROUNDINGS = {"int8": (on_grid, by_columns), "bfloat16": (in_halves, in_halves)}


def narrow(program, precision="int8", cpu="native"):
    """Whether a layer gains depends on the CPU, so the cost model is switched off."""
    quantize = f"cinn-quantize{{precision={precision} cpu={cpu} always=true}}"
    program.run_passes(f"pd-to-cinn,cse,cinn-propagate-layout,cinn-fold-scales,{quantize}")
    assert "accumulator" in str(program)
    return program


def layers(seed):
    """A product and a convolution, their inputs, and a function that gives their results."""
    rng = random.Random(seed)
    depth, columns = 4 * rng.randint(8, 30), rng.randint(16, 90)
    window, stride = [(1, 1), (1, 2), (3, 1), (3, 2), (2, 1)][seed]
    w, bias = normal(depth, columns), normal(columns)
    filter = normal(rng.randint(16, 40), 36, window, window)
    x, image = normal(rng.randint(1, 40), depth) + 1, normal(2, 36, rng.randint(3, 9), 7)
    settings = [stride] * 2, [window // 2] * 4, "EXPLICIT", [1, 1], 1

    def network(x, image):
        hidden = ops.relu(x @ pir.parameter("w", w) + pir.parameter("b", bias))
        return hidden, ops.conv2d(ops.relu(image), pir.parameter("f", filter), *settings)

    def expected(precision):
        activations, weights = ROUNDINGS[precision]
        pixels = activations(np.maximum(image, 0), 1 if window == 1 else (1, 2, 3))
        hidden = np.maximum(activations(x, 1) @ weights(w, 0) + bias, 0)
        return hidden, conv2d(pixels, weights(filter, (1, 2, 3), after_relu=True), *settings)

    inputs = {"x": pir.Input([None, depth]), "image": pir.Input([None, 36, None, None])}
    return pir.trace(network, **inputs), (x, image), expected


def assert_equal(outputs, expected):
    for have, want in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(have, want, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_tuned_and_plain_int8_are_its_definition(seed):
    program, inputs, expected = layers(seed)
    narrow(program)
    assert_equal(pir.runtime.Model(scheduled(program, "cpu"))(*inputs), expected("int8"))
    assert_equal(pir.compile(program, optimize=False)(*inputs), expected("int8"))


@pytest.mark.parametrize("floor", [-0.5, 0, 0.5])
def test_the_minimum_is_measured_unless_the_ops_rule_negatives_out(floor):
    image, filter = normal(2, 32, 5, 6), normal(16, 32, 3, 3)
    settings = [1, 1], [1] * 4, "EXPLICIT", [1, 1], 1

    def network(image):
        return ops.conv2d(ops.clip(image, floor, 2), pir.parameter("f", filter), *settings)

    program = narrow(pir.trace(network, image=pir.Input([None, 32, None, None])))
    assert ("reduce_min" in str(program)) == (floor < 0)
    pixels = on_grid(image.clip(floor, 2), (1, 2, 3))
    expected = conv2d(pixels, by_columns(filter, (1, 2, 3), after_relu=floor >= 0), *settings)
    assert_equal(pir.runtime.Model(scheduled(program, "cpu"))(image), [expected])


def test_a_concatenated_image_has_one_range_and_is_not_stored():
    left, right, filter = normal(2, 5, 6, 16) + 3, normal(2, 5, 6, 20) - 3, normal(16, 36, 3, 3)
    settings = [1, 1], [1] * 4, "EXPLICIT", [1, 1], 1

    def network(left, right):
        image = ops.concat([left, right], 3).transpose([0, 3, 1, 2])
        return ops.conv2d(image, pir.parameter("f", filter), *settings)

    program = narrow(pir.trace(network, left=pir.Input(left.shape), right=pir.Input(right.shape)))
    model = pir.compile(program)
    pixels = on_grid(np.concatenate([left, right], 3).transpose(0, 3, 1, 2), (1, 2, 3))
    assert_equal(model(left, right), [conv2d(pixels, by_columns(filter, (1, 2, 3)), *settings)])
    assert not any("concat" in launch.kernel for launch in build_artifact(program).launches)


def test_the_errors_of_a_window_cancel_on_an_even_image():
    """Nine taps that are each rounded alone are off by up to 4.5 steps together."""
    filter, image = normal(32, 32, 3, 3), np.zeros((1, 32, 3, 3), F32)
    image[0, 7] = 1

    def network(image):
        return ops.conv2d(ops.relu(image), pir.parameter("f", filter))

    program = narrow(pir.trace(network, image=pir.Input(image.shape)), cpu="x86-64")
    errors = pir.compile(program, optimize=False)(image)[0].ravel() - filter[:, 7].sum((1, 2))
    assert (abs(errors) < 0.501 * abs(filter).max((1, 2, 3)) / 126).all()


@pytest.mark.parametrize("padding, is_nonnegative", [(1, True), (2, False)])
def test_a_padded_maximum_is_negative_only_if_a_window_holds_nothing_else(padding, is_nonnegative):
    def network(x):
        margins = [0, padding, 0, 0]
        padded = cinn.pad(ops.relu(x), known(-1, dtypes.float32), margins, margins)
        return cinn.pool(padded, "max", [2, 2], [1, 1]) @ pir.parameter("w", normal(32, 16))

    program = narrow(pir.trace(network, x=pir.Input([1, 5, 6, 32])))
    assert ("reduce_min" not in str(program)) == is_nonnegative


def test_a_narrow_program_turns_back_into_pd():
    program, inputs, expected = layers(1)
    narrow(program).run_passes("cpu-pack-weights,cinn-to-pd")
    assert "cinn." not in str(program)
    assert_equal(pir.compile(program, optimize=False)(*inputs), expected("int8"))


def lane_by_lane(kernel, total, left, right):
    """What each instruction is documented to do, in ops that any CPU has."""
    parts = [lanes_of(Scalar.of(each)) for each in (left, right)]
    dtypes = kernel.activations, kernel.weights if kernel.interleave == 4 else kernel.activations
    x, y = (
        [Scalar(lane.value, dtype).astype(total.dtype) for lane in lanes]
        for lanes, dtype in zip(parts, dtypes, strict=True)
    )
    for step in range(kernel.interleave):
        total += vector_of(x[step :: kernel.interleave]) * vector_of(y[step :: kernel.interleave])
    return total


@pytest.mark.parametrize(
    "kernel", MICROKERNELS, ids=lambda kernel: kernel.pairs or kernel.intrinsic
)
def test_each_microkernel(kernel, monkeypatch):
    """On this CPU if it can, else under qemu, else with a stand-in for the one instruction."""
    if not guarded.can_run(kernel.machine) or platform.machine() not in ("x86_64", kernel.machine):
        pytest.skip(f"needs tools for {kernel.machine}")
    wanted = kernel.machine, kernel.vector_bytes
    (family,) = (each for each in TARGETS if (each.machine, each.vector_bytes) == wanted)
    cpu = f"{family.cpu}+{kernel.feature}" if kernel.llvm_feature else family.cpu
    depth = 42 if kernel.interleave == 2 else 40  # which rules out those that take four steps
    w, x = normal(depth, 19), normal(9, depth) + 1
    w[:2, :2], x[0, :2] = (9, -9), 9  # the pairs of products that come nearest to saturating
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input([9, depth]))
    artifact = scheduled(narrow(program, kernel.precision, cpu), f"cpu:{cpu}")
    assert not kernel.feature or kernel.feature in artifact.cpu_features
    listing = "".join(toolchain.disassemble(artifact.library).values())
    assert any(name in listing for name in ("dpbusd", "pmaddwd", "dpbf16ps", "sdot"))
    assert ("pmaddubsw" in listing) == bool(kernel.pairs)
    if kernel.machine == platform.machine() and not set(artifact.cpu_features) <= cpu_features():
        monkeypatch.setenv("PIR_CACHE_MB", "0")
        monkeypatch.setattr(dot_products, "multiply_add", lane_by_lane)
        emit = partial(machine_code.emit_object, target=target_named("native"))
        monkeypatch.setattr(machine_code, "emit_object", lambda module, _: emit(module))
        artifact = scheduled(program, f"cpu:{cpu}")
    activations, weights = ROUNDINGS[kernel.precision]
    assert_equal(
        guarded.run(artifact, [x], 2, at_end=True), [activations(x, 1) @ weights(w, 0, kernel)]
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86's instructions saturate")
def test_weights_that_promise_no_small_pairs_never_saturate():
    """As when a program that was planned for VNNI is compiled for a CPU without it."""
    w, x = np.ones((64, 32), F32), np.ones((9, 64), F32)
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input([9, 64]))
    narrow(program, cpu="x86-64-v3+avx_vnni").run_passes("linalg-pipeline{cpu=x86-64-v3+avx_vnni}")
    assert_equal(pir.compile(program, f"cpu:{target_named('native').cpu}")(x), [x @ w])


def test_float32_needs_no_extension_of_the_cpu_that_it_was_compiled_for():
    assert extended_target("cascadelake").extensions == ("avx512_vnni",)
    assert extended_target("x86-64-v4").extensions == ()
    program, *_ = layers(0)
    assert build_artifact(program).cpu_features == target_named("native").features


@pytest.mark.parametrize("is_image", [False, True])
def test_a_bad_row_spoils_no_other(is_image):
    w, x = normal(64, 32), normal(9, 64)
    x[1], x[2, 5], x[3, 7], x[4, 9], x[5, :2], x[6] = 0, np.inf, np.nan, 1e9, (3e38, -3e38), 1e-38

    def network(x):
        if not is_image:
            return x @ pir.parameter("w", w)
        return ops.conv2d(x.T.reshape(1, 64, 3, 3), pir.parameter("w", w.T[..., None, None]))

    (out,) = pir.compile(narrow(pir.trace(network, x=pir.Input([9, 64]))))(x)
    out, good = out.reshape(32, 9).T if is_image else out, [0, 1, 4, 6, 7, 8]
    np.testing.assert_allclose(out[good], on_grid(x[good], 1) @ by_columns(w, 0), 1e-5, 1e-4)
    assert not np.isfinite(out[[2, 3]]).any()


def test_quantising_joins_the_kernel_that_makes_the_rows():
    depthwise, pointwise = normal(64, 1, 3, 3), normal(96, 64, 1, 1)

    def network(x):
        filter = pir.parameter("d", depthwise)
        x = ops.hardswish(ops.conv2d(x, filter, groups=64, data_format="NHWC"))
        return ops.relu(ops.conv2d(x, pir.parameter("p", pointwise), data_format="NHWC"))

    program, x = pir.trace(network, x=pir.Input([None, None, None, 64])), normal(2, 9, 21, 64)
    (exact,) = pir.compile(program)(x)
    artifact = scheduled(narrow(program), "cpu")
    assert len(artifact.launches) == 1
    (out,) = pir.runtime.Model(artifact)(x)
    assert np.linalg.norm(out - exact) < 0.02 * np.linalg.norm(exact)


def is_narrow(depth, columns, before=lambda x: x):
    w = normal(depth, columns)
    program = pir.trace(lambda x: before(x) @ pir.parameter("w", w), x=pir.Input([500, depth]))
    program.run_passes("cinn-pipeline{precision=int8 cpu=x86-64-v3}")
    return "accumulator" in str(program)


def test_a_layer_that_would_not_gain_stays_in_float32():
    assert is_narrow(512, 512) and not is_narrow(32, 16) and not is_narrow(16, 4096)


def test_a_short_sum_of_one_sign_stays_in_float32():
    assert is_narrow(64, 512) and is_narrow(96, 512, ops.relu) and not is_narrow(64, 512, ops.relu)


def test_samples_find_the_layer_that_an_outlier_hurts():
    """The middle layer's input has one huge channel, which its weights ignore."""
    first, middle, last = (normal(512, 512, seed=seed) / 22 for seed in range(3))
    first[:, 0] *= 3000
    middle[0] = 0

    def network(x):
        for name, w in {"first": first, "middle": middle, "last": last}.items():
            x = ops.relu(x @ pir.parameter(name, w))
        return x

    if NATIVE.speedup < 1.5:
        pytest.skip("int8 is no faster on this CPU, so no layer would use it")
    program = pir.trace(network, x=pir.Input([256, 512]))
    search = Search(program, [{"x": normal(256, 512)}], "int8")
    found = search.layers()
    assert found[0].number == 1 and found[0].error > 0.3 and found[1].error < 0.03
    errors = dict(search.trials(found, 0.05))
    assert errors[0] > 0.05 >= errors[1]


def test_samples_blame_a_small_error_that_later_ops_amplify():
    """The second layer is the more accurate, but nearly all of its result is then taken away."""
    first, second = normal(512, 512) / 22, 1 + normal(512, 512, seed=1) / 100

    def network(x, y):
        sums = y @ pir.parameter("second", second)
        return x @ pir.parameter("first", first), sums - sums.mean(1, keepdims=True)

    if NATIVE.speedup < 1.5:
        pytest.skip("int8 is no faster on this CPU, so no layer would use it")
    program = pir.trace(network, x=pir.Input([256, 512]), y=pir.Input([256, 512]))
    sample = {"x": normal(256, 512), "y": 1 + normal(256, 512, seed=1)}
    worst, other = Search(program, [sample], "int8").layers()
    assert worst.number == 0 and worst.error > 0.1 and other.error < 0.03


@pytest.mark.parametrize(
    "options, message",
    [
        ({"precision": "int4"}, "unknown precision 'int4'; there are float32, bfloat16, int8"),
        ({"precision": "float16"}, "the CPU has no precision 'float16'; it has float32, bfloat16"),
        ({"precision": "int8", "target": "cuda:emulate"}, "the GPU has no precision 'int8'"),
        ({"weights": "fp8"}, "unknown type of weights 'fp8'"),
        ({"target": "cpu:x86-64-v3+amx"}, "x86-64-v3 has no extension 'amx'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pir.Error, match=message):
        pir.compile(layers(0)[0], **options)
