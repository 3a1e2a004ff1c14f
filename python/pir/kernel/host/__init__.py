"""The host function, which computes sizes, manages buffers and launches kernels."""

from pir.ir.discovery import import_modules

import_modules(__name__)
