"""Writes the ODS for one family of ops: generate_ods.py dialects_td/pd/logic.yaml out.td"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

from pir.errors import Error
from pir.graph.core.schema import INTERFACES, REQUIRED, TRAITS, Argument, Schema, load_family

ATTRIBUTES = {
    "bool": "BoolAttr",
    "int": "I64Attr",
    "float": "F64Attr",
    "str": "StrAttr",
    "ints": "I64ArrayAttr",
    "floats": "F64ArrayAttr",
    "dtype": "Pir_DataTypeAttr",
    "sizes": "DenseI64ArrayAttr",
    "elements": "Builtin_DenseIntOrFPElementsAttr",
    "mesh": "Dist_ProcessMeshAttr",
    "sharding": "Dist_TensorDistAttr",
}
VALUES = {"tensors": "Variadic<Pir_Tensor>", "sizes": "Variadic<Index>", "size": "Index"}


def value(argument: Argument) -> str:
    constraint = VALUES.get(argument.kind, "Pir_Tensor")
    if argument.optional and argument.kind == "tensor":
        constraint = f"Optional<{constraint}>"
    return f"{constraint}:${'dynamic_' * (argument.kind == 'sizes')}{argument.name}"


def attribute(argument: Argument) -> str:
    constraint = ATTRIBUTES[argument.kind]
    if argument.default is not REQUIRED:  # the default itself stays in the YAML
        constraint = f"OptionalAttr<{constraint}>"
    return f"{constraint}:${argument.name}"


def assembly_format(op: Schema) -> str:
    """`%x, [%a, %b] bias(%c) shape [%n, 4] {attributes} : operand types -> result types`"""
    sizes = [a for a in op.operands if a.kind == "sizes"]
    tensors = [a for a in op.operands if a not in sizes]
    plain = [a for a in tensors if not a.optional]
    parts = [
        " `,` ".join(f"`(` ${a.name} `)`" if a.kind == "tensors" else f"${a.name}" for a in plain),
        *(f"(`{a.name}` `(` ${a.name}^ `)`)?" for a in tensors if a.optional),
        *(f"`{a.name}` custom<DynamicIndexList>($dynamic_{a.name}, ${a.name})" for a in sizes),
        "attr-dict",
    ]
    types = []
    if tensors:
        each = " `,` ".join(f"type(${a.name})" for a in tensors)
        types.append(each if sizes else "type(operands)")
    if any(result.is_tensor for result in op.results):
        types.append("type(results)")
    if types:
        parts.append("`:` " + " `->` ".join(types))
    return " ".join(filter(None, parts))


def definition(op: Schema) -> str:
    traits = [TRAITS[trait] for trait in op.traits] + [INTERFACES[i] for i in op.interfaces]
    traits += ["Pure"] * {"SideEffectTrait", "RandomTrait"}.isdisjoint(op.traits)
    traits += ["AttrSizedOperandSegments"] * op.has_segments
    traits += ["SameVariadicResultSize"] * (op.result_lists > 1)
    arguments = [*map(value, op.operands), *map(attribute, op.attributes)]
    prefix = op.dialect.title()
    name = op.name.title().replace("_", "")
    return f"""
def {prefix}_{name}Op : {prefix}_Op<"{op.name}", [{", ".join(traits)}]> {{
  let description = {json.dumps(op.doc, ensure_ascii=False)};
  let arguments = (ins {", ".join(arguments)});
  let results = (outs {", ".join(map(value, op.results))});
  let assemblyFormat = "{assembly_format(op)}";
}}
"""


def main(source: str, target: str) -> None:
    try:
        ops = "".join(map(definition, load_family(Path(source))))
    except Error as error:
        sys.exit(str(error))
    base = "Dist.td" if Path(source).parent.name == "dist" else "Dialects.td"
    text = f'// Generated from {Path(source).name}.\ninclude "{base}"\n{ops}'
    if not Path(target).exists() or Path(target).read_text("utf-8") != text:  # spares a rebuild
        Path(target).write_text(text, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
