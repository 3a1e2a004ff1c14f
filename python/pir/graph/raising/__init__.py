"""From upstream's dialects to `cinn`, so that their ops are packed and fused like ours."""

import pir.graph.passes  # noqa: F401
from pir.ir.discovery import import_modules

import_modules(__name__)
