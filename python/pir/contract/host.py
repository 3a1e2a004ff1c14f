"""What a host function holds besides calls of kernels: weights, collectives and resizings."""

WEIGHT_PREFIX = "weight."  # of the `ml_program.global` that stands for a weight
COLLECTIVE = "pir.collective"  # on the declaration: what the runtime is told, as JSON
RETYPE = "builtin.unrealized_conversion_cast"  # between complex numbers and pairs of their parts
# These only rename a buffer.
ALIASES = ("tensor.reshape", "tensor.collapse_shape", "tensor.expand_shape", "tensor.cast", RETYPE)
# These add to the end of a buffer, or drop its end: along an axis before which all sizes are 1.
APPEND, TRUNCATE = "tensor.concat", "tensor.extract_slice"
