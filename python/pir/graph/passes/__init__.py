"""The passes on `pd` and `cinn`. Importing this package registers the dialects and all of them."""

import pir.graph.pd  # noqa: F401
from pir.ir.discovery import import_modules

import_modules(__name__)
