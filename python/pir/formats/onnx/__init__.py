"""Reading ONNX models.

    file -> files -> decoding -> graph -> importer -> pd

The `onnx` library parses the file. Each op has a converter in `ops/`, or else is built from the
function by which ONNX defines it. `idioms` joins what exporters spell as many ops.
"""

import importlib.util

from pir.errors import check

check(importlib.util.find_spec("onnx"), "reading ONNX needs its library: `pip install onnx`")

from pir.formats.onnx.files import Model, parse, read  # noqa: E402
from pir.formats.onnx.importer import import_model  # noqa: E402

__all__ = ["Model", "import_model", "parse", "read"]
