"""Paddle Inference's enumerations, with its values, and its versions."""

import enum

from pir.runtime.artifact import DTYPES

PADDLE_VERSION = "3.3.1"  # whose interface this is. Clients choose their calls by it


class PrecisionType(enum.Enum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(enum.Enum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


class DataType(enum.Enum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return DTYPES[dtype.name.lower()].itemsize


def get_version() -> str:
    """In Paddle's form, which scripts parse."""
    return f"version: {PADDLE_VERSION}\ncommit: none\nbranch: pir\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, as from a Paddle without TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
