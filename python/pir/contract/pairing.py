"""Winograd's inner product: two steps of a sum from one multiplication and two additions.

    a * u + b * v = (a + v) * (b + u) - a * b - u * v

The last two products belong to one row or one column, so they are summed ahead. A core whose adders
are separate from its multipliers then does a pair and a single step in the time of two steps.
"""

MARK = "pir.paired"  # on the linalg op that recovers weights from their paired form

# Of so many steps of the depth, the first two are a pair, and the last is multiplied directly.
TRIPLE = 3
