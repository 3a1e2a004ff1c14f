"""Paddle's ops. Importing this package gives each `pd` op its decomposition.

Each family in `dialects_td/pd/` has the module of its name. What families share is in `common*`,
`rules` and `cases`.
"""

import pir.graph.cinn  # noqa: F401
from pir.graph.pd.backward import derive_gradients
from pir.ir.discovery import import_modules

import_modules(__name__)
derive_gradients()
