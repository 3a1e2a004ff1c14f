"""The protobuf schema of a program, as far as inference needs it. Parsing skips other fields."""

from functools import cache
from typing import Any

from pir.errors import Error
from pir.runtime.model_files import is_protobuf

# Each field is a number and a type; a type in brackets repeats. Enumerations are read as integers,
# and strings as bytes, because old files hold paths and tracebacks in any encoding.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Program": {"blocks": (1, "[Block]"), "version": (4, "Version")},
    "Version": {"release": (1, "int64")},
    "Block": {"parent": (2, "int32"), "variables": (3, "[Variable]"), "ops": (4, "[Op]")},
    "Variable": {
        "name": (1, "bytes"),
        "type": (2, "Type"),
        "is_persistable": (3, "bool"),
        "is_checked": (4, "bool"),
    },
    "Type": {"kind": (1, "int32"), "dense": (3, "Sequences"), "array": (4, "Sequences")},
    "Sequences": {"tensor": (1, "Tensor")},
    "Tensor": {"dtype": (1, "int32"), "shape": (2, "[int64]")},
    "Op": {
        "inputs": (1, "[Slot]"),
        "outputs": (2, "[Slot]"),
        "type": (3, "bytes"),
        "attributes": (4, "[Attribute]"),
    },
    "Slot": {"name": (1, "bytes"), "variables": (2, "[bytes]")},
    "Attribute": {
        "name": (1, "bytes"),
        "kind": (2, "int32"),
        "int": (3, "int32"),
        "float": (4, "float"),
        "string": (5, "bytes"),
        "ints": (6, "[int32]"),
        "floats": (7, "[float]"),
        "strings": (8, "[bytes]"),
        "bool": (10, "bool"),
        "bools": (11, "[bool]"),
        "block": (12, "int32"),
        "long": (13, "int64"),
        "blocks": (14, "[int32]"),
        "longs": (15, "[int64]"),
        "doubles": (16, "[double]"),
        "variable": (17, "bytes"),
        "variables": (18, "[bytes]"),
        "double": (19, "double"),
        "scalar": (20, "Scalar"),
        "scalars": (21, "[Scalar]"),
    },
    "Scalar": {
        "kind": (1, "int32"),
        "bool": (2, "bool"),
        "long": (3, "int64"),
        "double": (4, "double"),
        "complex": (5, "Complex"),
    },
    "Complex": {"real": (1, "double"), "imag": (2, "double")},
}

# The field that holds the value, by the `kind` of an attribute or a scalar.
ATTRIBUTE_FIELDS = {
    **{0: "int", 1: "float", 2: "string", 3: "ints", 4: "floats", 5: "strings", 6: "bool"},
    **{7: "bools", 8: "block", 9: "long", 10: "blocks", 11: "longs", 12: "doubles"},
    **{13: "variable", 14: "variables", 15: "double", 16: "scalar", 17: "scalars"},
}
SCALAR_FIELDS = {1: "bool", 2: "long", 3: "double", 4: "complex"}


def parse(data: bytes) -> Any:
    from google.protobuf.message import DecodeError  # late: only this format needs the library

    if not is_protobuf(data):
        raise Error("is not a Paddle program in the protobuf format")
    try:
        return _program_class().FromString(data)
    except DecodeError:
        raise Error("is cut short or damaged: it is not a whole protobuf message") from None


@cache
def _program_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, spelling) in fields.items():
            label = Field.LABEL_REPEATED if spelling.startswith("[") else Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if (type := spelling.strip("[]")) in _MESSAGES:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".{type}"
            else:
                field.type = Field.Type.Value(f"TYPE_{type.upper()}")
    return message_factory.GetMessages([file])["Program"]
