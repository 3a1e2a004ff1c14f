"""ONNX's ops as `pd` ops, by family. Importing this package registers their converters."""

from pir.ir.discovery import import_modules

import_modules(__name__)
