"""How Paddle's files spell dialects, dtypes and attributes."""

from pir.ir import dtypes

VERSION = 4  # of the format, as Paddle 3.3 writes it
DIALECTS = {"0": "builtin.", "1": "", "2": "cf.", "3": "custom_op.", "4": "pd_dist."}
_SPELLINGS = {"bool": "bool", "complex64": "c64", "complex128": "c128"}  # where they are not MLIR's
ELEMENT_TAGS = {d.name: f"0.t_{_SPELLINGS.get(d.name, d.mnemonic)}" for d in dtypes.ALL}
UNDEFINED_DTYPE = ("Undefined(ALL_DTYPE)", "Undefined", "undefined")  # the first is written
DTYPE_CODES = {  # in protobuf messages: those of the older format, and those in a weights file
    **{"bool": 0, "int16": 1, "int32": 2, "int64": 3, "float16": 4, "float32": 5, "float64": 6},
    **{"uint8": 20, "int8": 21, "bfloat16": 22, "complex64": 23, "complex128": 24},
}
PLACES = ("", "cpu", "gpu")  # by kind
# The tag of each type of the schemas' attributes. A list is an array of its items' tag.
ATTRIBUTE_TAGS = {
    **{"bool": "0.a_bool", "str": "0.a_str", "DataType": "1.a_dtype", "Place": "1.a_place"},
    **{"int": "0.a_i32", "Scalar(int)": "0.a_i32", "IntArray": "1.a_intarray"},
    **{"int64_t": "0.a_i64", "Scalar(int64_t)": "0.a_i64"},
    **{"float": "0.a_f32", "Scalar(float)": "0.a_f32"},
    **{"double": "0.a_f64", "Scalar(double)": "0.a_f64", "Scalar": "0.a_f64"},
}


def dtype_of_code(code: int) -> str:
    return next((name for name, known in DTYPE_CODES.items() if known == code), f"dtype {code}")
