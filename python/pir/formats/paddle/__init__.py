"""Paddle's model files: a program, and its weights in a `.pdiparams` beside it.

    protobuf -> legacy   -> graph -> importer -> pd
    JSON     -> decoding -> graph -> importer -> pd
    JSON     <- encoding <- graph <- exporter <- pd

An op with a YAML entry is read and written by its schema. The others have `converters`.
"""

from pir.formats.paddle.files import parse, read, read_buffers, serialize, write
from pir.formats.paddle.input_sizes import Shapes

__all__ = ["Shapes", "parse", "read", "read_buffers", "serialize", "write"]
