"""Paddle Inference's Python interface, for your own scripts and, by `install`, for other people's.

It is part of the runtime-only wheel, so it imports the compiler only when it must compile.
"""

from pir.inference.config import Config
from pir.inference.constants import (
    DataType,
    PlaceType,
    PrecisionType,
    get_num_bytes_of_data_type,
    get_trt_compile_version,
    get_trt_runtime_version,
    get_version,
)
from pir.inference.installation import install
from pir.inference.predictor import Predictor, PredictorPool, create_predictor
from pir.inference.tensor import Tensor

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
    "install",
]
