"""Low precision: products of narrow numbers, and weights that are stored narrow."""

from pir.graph.passes.narrowing import halves, products, weights  # noqa: F401 (these register the passes)
