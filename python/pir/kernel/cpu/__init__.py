"""From kernels in linalg to machine code for a CPU."""

from pir.ir.discovery import import_modules

import_modules(__name__)
