"""The primitives. Importing this package gives each `cinn` op its rules."""

from pir.ir.discovery import import_modules

import_modules(__name__)
