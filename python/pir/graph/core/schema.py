"""The op YAML, read into typed records. The build uses this too, so it needs no MLIR."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from pir.errors import Error

REQUIRED: Any = type("Required", (), {"__repr__": lambda _: "required"})()

# Paddle's argument types, by the kind of value that they hold. The last three kinds are ours.
KINDS = {
    "tensor": ["Tensor"],
    "tensors": ["Tensor[]"],
    "bool": ["bool"],
    "int": ["int", "int64_t", "Scalar(int)", "Scalar(int64_t)"],
    "float": ["float", "double", "Scalar", "Scalar(float)", "Scalar(double)"],
    "str": ["str", "Place"],
    "ints": ["int[]", "int64_t[]", "IntArray"],
    "floats": ["float[]", "double[]", "Scalar[]"],
    "dtype": ["DataType"],
    "mesh": ["ProcessMesh"],
    "sharding": ["TensorDistAttr"],
    "size": ["Size"],
    "sizes": ["Size[]"],
    "elements": ["Elements"],
}
KIND_NAMES = {  # for messages
    **{"tensor": "a tensor", "tensors": "a list of tensors", "bool": "true or false"},
    **{"int": "a 64-bit integer", "ints": "a list of 64-bit integers", "str": "a string"},
    **{"float": "a number", "floats": "a list of numbers", "dtype": "a dtype"},
}
_KIND_OF = {spelling: kind for kind, spellings in KINDS.items() for spelling in spellings}

# Paddle's traits and interfaces, and the ODS that each stands for.
TRAITS = {
    "UnaryElementWiseTrait": "SameOperandsAndResultShape",
    "BinaryElementWiseTrait": "ResultsBroadcastableShape",
    "CommutativeTrait": "Commutative",
    "SideEffectTrait": "MemoryEffects<[MemWrite]>",
    "RandomTrait": "MemoryEffects<[MemAlloc]>",  # `cse` keeps equal ops apart
    "ForwardOnlyTrait": "ForwardOnlyTrait",
}
INTERFACES = {"InferSymbolicShapeInterface": "InferSymbolicShapeInterface"}

DTYPE_GROUPS: dict[str, tuple[str, ...]] = {
    "float": ("float16", "bfloat16", "float32", "float64"),
    "int": ("uint8", "int8", "int16", "int32", "int64"),
    "bool": ("bool",),
}
ALL_DTYPES = tuple(name for group in DTYPE_GROUPS.values() for name in group)
DTYPE_GROUPS["complex"] = ("complex64", "complex128")  # which `all` leaves out
GRAD = "_grad"  # after a tensor's name, it names the tensor's gradient
BACKENDS = ("cpu", "gpu")  # by rising priority


@dataclass(frozen=True)
class Argument:
    """An operand, attribute or result."""

    name: str
    type: str
    default: Any = REQUIRED
    optional: bool = False
    mutable: bool = False  # an attribute in meaning, an operand in the IR

    @cached_property
    def kind(self) -> str:
        return _KIND_OF[self.type]

    @cached_property
    def is_tensor(self) -> bool:
        return self.kind in ("tensor", "tensors")

    @cached_property
    def is_float32(self) -> bool:
        """Paddle's `float` attributes are float32, whatever the dtype of the data."""
        return self.type in ("float", "float[]")

    @cached_property
    def may_be_tensor(self) -> bool:
        """Whether it is an attribute for which Paddle also takes a tensor."""
        return self.type.startswith(("Scalar", "IntArray"))


@dataclass(frozen=True)
class Kernel:
    """Where the kernel key comes from. `data_type` and `backend` list arguments by priority."""

    func: str
    data_type: tuple[str, ...]
    backend: tuple[str, ...]
    dtypes: tuple[str, ...]
    backends: tuple[str, ...]


@dataclass(frozen=True)
class Legacy:
    """What the older, protobuf format calls an op, and those of its arguments that differ."""

    names: tuple[str, ...] = ()
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by priority; outputs too
    defaults: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema:
    dialect: str
    family: str
    name: str
    doc: str
    args: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    intermediate: tuple[str, ...]
    no_need_buffer: tuple[str, ...]  # inputs of which only the shape and dtype matter
    inplace: dict[str, str]  # for the variant with a trailing underscore: input -> output
    traits: tuple[str, ...]
    interfaces: tuple[str, ...]
    kernel: Kernel
    backward: str | None  # the op that gives this one's gradients
    forward: str | None = None  # the op whose gradients this one gives
    legacy: Legacy = field(default_factory=Legacy)

    @cached_property
    def full_name(self) -> str:
        return f"{self.dialect}.{self.name}"

    @cached_property
    def tensor_names(self) -> tuple[str, ...]:
        return tuple(a.name for a in self.args if a.is_tensor)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The default of every argument, in order."""
        return {a.name: a.default for a in self.args}

    @cached_property
    def operands(self) -> tuple[Argument, ...]:
        return tuple(a for a in self.args if a.is_tensor or a.mutable or a.kind == "sizes")

    @cached_property
    def operand_names(self) -> tuple[str, ...]:
        return tuple(a.name for a in self.operands)

    @cached_property
    def has_single_operands(self) -> bool:
        """Whether each operand is exactly one value."""
        return not any(a.optional or a.kind in ("tensors", "sizes") for a in self.operands)

    @cached_property
    def attributes(self) -> tuple[Argument, ...]:
        return tuple(a for a in self.args if not a.is_tensor and not a.mutable)

    @cached_property
    def results(self) -> tuple[Argument, ...]:
        """The outputs that are in the IR.

        Intermediate ones only serve Paddle's backward kernels.
        """
        return tuple(output for output in self.outputs if output.name not in self.intermediate)

    @cached_property
    def result_lists(self) -> int:
        return sum(result.kind == "tensors" for result in self.results)

    @cached_property
    def has_segments(self) -> bool:
        """Whether the op needs `operandSegmentSizes`, as it does with two variadic operands."""
        return sum(a.optional or a.kind in ("tensors", "sizes") for a in self.operands) > 1


def bare_schema(
    full_name: str, args: Sequence[Argument], outputs: Sequence[Argument], doc: str = ""
) -> Schema:
    """The schema of an op that has no YAML entry, such as a user's."""
    dialect, _, name = full_name.partition(".")
    kernel = Kernel(name, (), (), ALL_DTYPES, BACKENDS)
    return Schema(dialect, "", name, doc, (*args,), (*outputs,), (), (), {}, (), (), kernel, None)


def load_dialect(folder: Path) -> dict[str, Schema]:
    schemas: dict[str, Schema] = {}
    for path in sorted(folder.glob("*.yaml")):
        for schema in load_family(path):
            if schema.name in schemas:
                first = schemas[schema.name].family
                raise Error(f"{path}: op '{schema.name}', field 'op': already in {first}.yaml")
            schemas[schema.name] = schema
    return schemas


def load_family(path: Path) -> Iterator[Schema]:
    try:
        entries = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise Error(f"{path}: {error}") from None
    if not isinstance(entries, list):
        raise Error(f"{path}: expected a list of op entries")
    for number, fields in enumerate(entries, 1):
        if not isinstance(fields, dict) or not re.fullmatch(r"[a-z]\w*", str(fields.get("op", ""))):
            raise Error(f"{path}: entry {number}, field 'op': expected the op's name")
        entry = _Entry(path, fields)
        yield (schema := entry.schema())
        if schema.backward:
            yield entry.backward_schema(schema)


_FIELDS = {
    *("op", "doc", "args", "output", "optional", "mutable", "intermediate", "inplace"),
    *("no_need_buffer", "traits", "interfaces", "backward", "kernel", "legacy"),
    *(f"kernel.{key}" for key in ("func", "data_type", "backend", "dtypes", "backends")),
}
_ARGUMENT = re.compile(r"([\w()\[\]]+) +(\w+)(?: *= *(.+))?")
_BACKWARD = re.compile(r"(\w+)(?:\((.*)\))?(?: *-> *(.+))?")
_OUTPUT = re.compile(r"(Tensor\[\]|Tensor|Size)(?:\((\w+)\))?(?:\{.*\})?")


class _Entry:
    def __init__(self, path: Path, fields: dict[str, Any]) -> None:
        self.path, self.fields = path, fields
        kernel = fields.get("kernel", {})
        if not isinstance(kernel, dict):
            raise self.error("kernel", "expected a mapping")
        self.fields |= {f"kernel.{key}": value for key, value in kernel.items()}
        if unknown := sorted(map(str, self.fields.keys() - _FIELDS)):
            raise self.error(unknown[0], f"unknown; the fields are {', '.join(sorted(_FIELDS))}")

    def schema(self) -> Schema:
        args, outputs = self.arguments(), self.outputs()
        tensors = [a.name for a in args if a.is_tensor]
        results = [output.name for output in outputs]
        optional = self.names("optional", tensors + results)
        may_mutate = [a.name for a in args if a.may_be_tensor]
        mutable = self.names("mutable", may_mutate)
        return Schema(
            dialect=self.path.parent.name,
            family=self.path.stem,
            name=self.fields["op"],
            doc=self.text("doc"),
            args=tuple(
                replace(a, optional=True, default=None)
                if a.name in optional
                else replace(a, mutable=a.name in mutable)
                for a in args
            ),
            outputs=outputs,
            intermediate=self.names("intermediate", results),
            no_need_buffer=self.names("no_need_buffer", tensors),
            inplace=self.inplace(tensors, results),
            traits=self.names("traits", [*TRAITS]),
            interfaces=self.names("interfaces", [*INTERFACES]) or tuple(INTERFACES),
            kernel=self.kernel(args),
            backward=self.backward()[1] if "backward" in self.fields else None,
            legacy=self.legacy(args, outputs),
        )

    def legacy(self, args: tuple[Argument, ...], outputs: tuple[Argument, ...]) -> Legacy:
        """`op` lists its names. Every other key maps an argument to `[name > ...] [= default]`."""
        entries = self.fields.get("legacy", {})
        if entries is False:
            return Legacy()
        if not isinstance(entries, dict):
            raise self.error("legacy", "expected a mapping, or false")
        arguments = {a.name: a for a in (*outputs, *args)}
        sources, defaults = {}, {}
        for name, text in entries.items():
            if name != "op" and name not in arguments:
                raise self.error("legacy", f"'{name}' is not one of: op, {', '.join(arguments)}")
            spellings, _, default = str(text).partition("=")
            sources[name] = tuple(re.findall(r"\w+", spellings))
            if default:
                defaults[name] = self.default(arguments[name], default.strip())
        return Legacy(sources.pop("op", (self.fields["op"],)), sources, defaults)

    def backward(self) -> re.Match[str]:
        if not (match := _BACKWARD.fullmatch(self.text("backward"))):
            raise self.error("backward", "expected 'name[(argument, ...)] [-> output, ...]'")
        return match

    def backward_schema(self, forward: Schema) -> Schema:
        """The schema of the gradient op that the `backward` field describes.

        Its arguments and outputs are named after the forward op's, and `...` stands for all that
        op's attributes.
        """

        def chosen(
            text: str | None, default_names: list[str], among: dict[str, Argument]
        ) -> list[Argument]:
            names = (
                _split_commas(text.replace("...", ", ".join(attributes))) if text else default_names
            )
            if unknown := [name for name in names if name not in among]:
                raise self.error("backward", f"'{unknown[0]}' is not one of: {', '.join(among)}")
            return [among[name] for name in names]

        inputs = {a.name: a for a in forward.args if a.is_tensor}
        attributes = {a.name: a for a in forward.args if not a.is_tensor}
        # Paddle saves work by handing over intermediate outputs. Ours do without them.
        unused = [name for name in forward.intermediate if name not in forward.inplace.values()]
        outputs = {
            a.name: replace(a, optional=True, default=None) if a.name in unused else a
            for a in forward.outputs
        }
        cotangents, gradients = (
            {a.name + GRAD: Argument(a.name + GRAD, a.type) for a in each}
            for each in (forward.results, inputs.values())
        )
        name, args, results = self.backward().groups()
        default_names, among = (
            [*inputs, *cotangents, *attributes],
            inputs | outputs | cotangents | attributes,
        )
        kernel, floats = forward.kernel, DTYPE_GROUPS["float"]
        listed = tuple(chosen(args, default_names, among))
        data_type = tuple(a.name for a in listed if a.name in cotangents)
        return replace(
            forward,
            name=name,
            doc=f"The gradients of `{forward.name}`.",
            args=listed,
            outputs=tuple(chosen(results, [*gradients], gradients)),
            intermediate=(),
            no_need_buffer=(),
            inplace={},
            traits=(),
            kernel=Kernel(name, data_type, (), floats, kernel.backends),
            backward=None,
            forward=forward.name,
            legacy=Legacy(),
        )

    def arguments(self) -> tuple[Argument, ...]:
        text = self.text("args")
        if not (text.startswith("(") and text.endswith(")")):
            raise self.error("args", "expected '(Type name [= default], ...)'")
        args: list[Argument] = []
        for item in _split_commas(text[1:-1]):
            if not (match := _ARGUMENT.fullmatch(item)):
                raise self.error("args", f"expected 'Type name [= default]', not '{item}'")
            spelling, name, default = match.groups()
            if spelling not in _KIND_OF:
                raise self.error("args", f"'{name}' has the unknown type '{spelling}'")
            argument = Argument(name, spelling)
            if name in (other.name for other in args):
                raise self.error("args", f"'{name}' appears twice")
            if argument.is_tensor and args and not args[-1].is_tensor:
                raise self.error("args", f"the tensor '{name}' comes after an attribute")
            if default:
                argument = replace(argument, default=self.default(argument, default))
            args.append(argument)
        return tuple(args)

    def default(self, argument: Argument, text: str) -> Any:
        """Reads the C++ that Paddle writes defaults in."""
        if argument.kind == "dtype" and text.startswith("DataType::"):
            name = text.removeprefix("DataType::").lower()
            if name in (*ALL_DTYPES, "undefined"):
                return None if name == "undefined" else name
        if argument.type == "Place" and text in ("{}", "CPUPlace()"):
            return "" if text == "{}" else "cpu"
        python = re.sub(r"(?<=[\d.])f\b", "", text).replace("{", "[").replace("}", "]")
        try:
            value = ast.literal_eval({"true": "True", "false": "False"}.get(text, python))
        except (SyntaxError, ValueError):
            value = None
        match argument.kind, value:
            case ("bool", bool()) | ("int", int()) | ("str", str()):
                return value
            case "float", int() | float():
                return float(value)
            case "ints" | "floats", list() if all(isinstance(v, int | float) for v in value):
                return tuple(map(int if argument.kind == "ints" else float, value))
        raise self.error("args", f"'{text}' is no default for {argument.type} {argument.name}")

    def outputs(self) -> tuple[Argument, ...]:
        outputs = []
        for item in _split_commas(self.text("output", "Tensor")):
            if not (match := _OUTPUT.fullmatch(item)):
                raise self.error("output", f"expected 'Tensor(name)', not '{item}'")
            outputs.append(Argument(match[2] or "out", match[1]))
        if len({output.name for output in outputs}) < len(outputs):
            raise self.error("output", "two outputs have one name")
        return tuple(outputs)

    def inplace(self, inputs: list[str], outputs: list[str]) -> dict[str, str]:
        pairs = {}
        for item in _split_commas(self.text("inplace", "")):
            match = re.fullmatch(r"\((\w+) *-> *(\w+)\)", item)
            if not match or match[1] not in inputs or match[2] not in outputs:
                raise self.error("inplace", f"expected '(input -> output)', not '{item}'")
            pairs[match[1]] = match[2]
        return pairs

    def kernel(self, args: tuple[Argument, ...]) -> Kernel:
        def sources(field: str, attribute_type: str) -> tuple[str, ...]:
            return self.names(
                field, [a.name for a in args if a.is_tensor or a.type == attribute_type]
            )

        groups = DTYPE_GROUPS | {"all": ALL_DTYPES}
        dtypes = self.names("kernel.dtypes", [*groups, *ALL_DTYPES])
        return Kernel(
            func=self.text("kernel.func", self.fields["op"]),
            data_type=sources("kernel.data_type", "DataType"),
            backend=sources("kernel.backend", "Place"),
            dtypes=tuple(name for item in dtypes for name in groups.get(item, (item,))),
            backends=self.names("kernel.backends", [*BACKENDS]) or BACKENDS,
        )

    def names(self, field: str, allowed: list[str]) -> tuple[str, ...]:
        names = tuple(filter(None, re.split(r" *[,>] *", self.text(field, ""))))
        for name in names:
            if name not in allowed:
                raise self.error(field, f"'{name}' is not one of: {', '.join(allowed) or 'none'}")
        return names

    def text(self, field: str, default: str | None = None) -> str:
        value = self.fields.get(field, default)
        if not isinstance(value, str):
            raise self.error(field, "missing" if value is None else "expected text")
        return value.strip()

    def error(self, field: str, problem: str) -> Error:
        return Error(f"{self.path}: op '{self.fields['op']}', field '{field}': {problem}")


def _split_commas(text: str) -> list[str]:
    return [item.strip() for item in re.split(r",(?![^{]*\})", text) if item.strip()]
