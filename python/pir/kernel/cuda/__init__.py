"""From kernels in linalg to PTX for NVIDIA's GPUs, or to code that emulates one."""

from pir.ir.discovery import import_modules

import_modules(__name__)
