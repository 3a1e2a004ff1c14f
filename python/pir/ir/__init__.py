"""MLIR as Python sees it, with nothing of our dialects: context, passes, functions, scalars."""
