"""From `cinn` to upstream dialects: kernels in linalg, and a host function that calls them."""

import pir.graph.passes  # noqa: F401
from pir.ir.discovery import import_modules

import_modules(__name__)
