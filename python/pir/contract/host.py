"""What a host function holds besides calls of kernels: weights, collectives and retypings."""

WEIGHT_PREFIX = "weight."  # of the `ml_program.global` that stands for a weight
COLLECTIVE = "pir.collective"  # on the declaration: what the runtime is told, as JSON
RETYPE = "builtin.unrealized_conversion_cast"  # between complex numbers and pairs of their parts
