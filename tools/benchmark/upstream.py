"""Hand-written linalg beside the same layer in `pd`: relu(x @ w + b), for any number of rows.

    python tools/benchmark/upstream.py [--threads N]

The two models take turns, so that a change in the machine's speed affects both alike.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import pir

ops: Any = pir.ops  # which only the build fills

SHAPES = [(1, 512, 512), (64, 256, 1024), (512, 512, 512), (2000, 768, 768)]  # rows, depth, columns
SECONDS = 4  # for each shape

LINALG = """
!x = tensor<?x{depth}xf32>
!w = tensor<{depth}x{columns}xf32>
!b = tensor<{columns}xf32>
!y = tensor<?x{columns}xf32>
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @main(%x: !x) -> !y {{
  %w = arith.constant dense<"0x{w}"> : !w
  %b = arith.constant dense<"0x{b}"> : !b
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : !x
  %empty = tensor.empty(%rows) : !y
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %y = linalg.generic
      {{indexing_maps = [#each, #column, #each], iterator_types = ["parallel", "parallel"]}}
      ins(%product, %b : !y, !b) outs(%empty : !y) {{
  ^body(%element: f32, %bias: f32, %unused: f32):
    %sum = arith.addf %element, %bias : f32
    %active = arith.maximumf %sum, %zero : f32
    linalg.yield %active : f32
  }} -> !y
  return %y : !y
}}
"""


def in_linalg(w: np.ndarray, b: np.ndarray) -> pir.Program:
    depth, columns = w.shape
    text = LINALG.format(depth=depth, columns=columns, w=w.tobytes().hex(), b=b.tobytes().hex())
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "layer.mlir")).write_text(text)
        return pir.load(path)


def in_pd(w: np.ndarray, b: np.ndarray) -> pir.Program:
    def layer(x: pir.Tensor) -> pir.Tensor:
        return ops.relu(x @ pir.parameter("w", w) + pir.parameter("b", b))

    return pir.trace(layer, x=pir.Input([None, len(w)]))


def median_seconds(models: list[pir.runtime.Model], x: np.ndarray) -> list[float]:
    """Each turn starts with a call that is not timed, which brings the weights into the cache."""
    times: list[list[float]] = [[] for _ in models]
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        for model, own in zip(models, times, strict=True):
            model(x)
            start = time.perf_counter()
            model(x)
            own.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    threads, random = parser.parse_args().threads, np.random.default_rng(0)
    for rows, depth, columns in SHAPES:
        shapes = (rows, depth), (depth, columns), (columns,)
        x, w, b = (random.standard_normal(shape, np.float32) for shape in shapes)
        models = [pir.compile(build(w, b), threads=threads) for build in (in_pd, in_linalg)]
        expected = np.maximum(np.einsum("ik,kj->ij", x, w, dtype=np.float64) + b, 0)
        for model in models:
            np.testing.assert_allclose(model(x)[0], expected, atol=1e-3)
        pd, linalg = median_seconds(models, x)
        print(
            f"{rows} x {depth} x {columns}: pd {pd * 1e3:.3f} ms, linalg {linalg * 1e3:.3f} ms, "
            f"{linalg / pd:.2f} times"
        )


if __name__ == "__main__":
    main()
