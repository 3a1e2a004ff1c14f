"""Writes the functions of `pir.ops`: generate_functions.py dialects_td/pd out.py"""

import keyword
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

from pir.graph.core.schema import REQUIRED, Argument, Schema, load_dialect

HEADER = '''"""Generated from the op YAML."""

from collections.abc import Sequence

from pir.frontend.arguments import NumberLike, SizeLike, SizesLike, TensorLike, apply, stands_for
from pir.ir.dtypes import DTypeLike
from pir.graph.core.tensor import Tensor
'''
TYPES = {
    **{kind: kind for kind in ("bool", "int", "float", "str")},
    **{"tensor": "TensorLike", "tensors": "Sequence[TensorLike]", "dtype": "DTypeLike"},
    **{"ints": "Sequence[int] | int", "floats": "Sequence[float]"},
}
MUTABLE_TYPES = {"int": "SizeLike", "ints": "SizesLike", "float": "NumberLike"}


def identifier(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def parameter(argument: Argument) -> str:
    type = (MUTABLE_TYPES if argument.mutable else TYPES)[argument.kind]
    text = f"{identifier(argument.name)}: {type}{' | None' * (argument.default is None)}"
    return text if argument.default is REQUIRED else f"{text} = {argument.default!r}"


def function(op: Schema) -> str:
    parameters, has_default = [], False
    for argument in op.args:
        if has_default and argument.default is REQUIRED and "*" not in parameters:
            parameters.append("*")
        has_default |= argument.default is not REQUIRED
        parameters.append(parameter(argument))
    types = ["Tensor" if result.kind == "tensor" else "list[Tensor]" for result in op.results]
    if len(types) > 1:  # a list among them comes unpacked
        types = [f"tuple[{', '.join(types) if 'list[Tensor]' not in types else 'Tensor, ...'}]"]
    names = "".join(f", {identifier(argument.name)}" for argument in op.args)
    return f"""

@stands_for({op.name!r})
def {identifier(op.name)}({", ".join(parameters)}) -> {"".join(types) or None}:
    {op.doc!r}
    return apply({op.name!r}{names})
"""


def main(folder: str, target: str) -> None:
    ops = load_dialect(Path(folder))
    public = f"\n__all__ = {sorted(map(identifier, ops))!r}\n"
    Path(target).write_text(HEADER + public + "".join(map(function, ops.values())), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
