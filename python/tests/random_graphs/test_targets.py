"""Every schedule on every family of CPUs, at sizes that leave partial vectors and tiles."""

import platform

import pytest

from pir.contract.targets import AVX2, AVX512, NEON, SSE2
from pir.runtime.host import cpu_features

from . import guarded
from .checking import check, program_of, scheduled
from .graph import Graph
from .test_directed import NHWC, M, N, conv


def maps():
    g = Graph()
    x, bytes = g.input((N, (67, 3, 16))), g.input((3, 37), "uint8", 0, 256)
    halves = g.cast(g.gelu(g.cast(bytes, "float32")), "float16")
    flags = g.less_than(g.input((5, 19), "int64"), g.input((19,), "int64"))
    joined = g.concat([g.input((7, 5)), g.transpose(g.input((18, 7)), [1, 0])], 1)
    return g.returns(
        g.softmax(x, 1),
        g.mean(x, [0], False),
        g.gather(x, g.input((21,), "int32", 0, 3), 1),
        halves,
        g.any(flags, [0], False),
        g.layer_norm(joined, None, None, 0.125, 1),
        g.strided_slice(g.sin(g.input((75,), "float64")), [0], [-2], [0], [-2]),
    )


def products():
    g = Graph()
    hidden = g.silu(g.matmul(g.input(((29, 1, 7), 21)), g.weight((21, 83))))
    tokens = g.input((2, M, 12))
    return g.returns(
        g.matmul(hidden, g.weight((83, 5))),
        g.matmul(g.softmax(g.matmul(tokens, tokens, False, True), -1), tokens),
        g.matmul(g.input((7, 3), "float64"), g.weight((3, 19), "float64")),
    )


def convolutions():
    g = Graph()
    first = g.relu(conv(g, g.input((1, 3, N, M)), (19, 3, 3, 3), 1))
    mixed = conv(g, g.hardswish(conv(g, first, (19, 1, 3, 3), 1, 19)), (32, 19, 1, 1))
    winograd = conv(g, mixed, (35, 32, 3, 3), 1)
    pooled = g.pool2d(winograd, [3, 3], [2, 2], [1, 1], False, True, "NCHW", "max")
    grouped = conv(g, mixed, (32, 16, 2, 2), 1, 2)
    return g.returns(g.transpose(pooled, NHWC), g.transpose(grouped, NHWC))


each_family = pytest.mark.parametrize("build", [maps, products, convolutions])


@each_family
@pytest.mark.parametrize(
    "path, needs",
    [("sse2", SSE2), ("avx2", AVX2), ("split-avx512", AVX2), ("avx512", AVX512), ("neon", NEON)],
    ids=lambda item: getattr(item, "machine", item),
)
def test_runs(build, path, needs):
    is_native = needs.machine == platform.machine()
    if not guarded.can_run(needs.machine):
        pytest.skip(f"needs a cross compiler and qemu for {needs.machine}")
    if is_native and not set(needs.features) <= set(cpu_features()):
        pytest.skip(f"needs a {needs.cpu} CPU")
    check([build()], [path])


@each_family
def test_compiles_for_avx512(build):
    artifact = scheduled(program_of([build()]), f"cpu:{AVX512.cpu}")
    assert "avx512f" in artifact.cpu_features and artifact.library.startswith(b"\x7fELF")
