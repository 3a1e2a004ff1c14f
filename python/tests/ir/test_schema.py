"""The op YAML: what an entry means, and that a mistake names its entry and field."""

import pytest
import yaml

import pir
from pir.graph.core.schema import REQUIRED, load_dialect

ENTRY = {
    "op": "blend",
    "doc": "Mixes two tensors.",
    "args": "(Tensor x, Tensor y, Scalar share = 0.5f, int[] axes = {0, -1}, DataType dtype)",
    "output": "Tensor(out), Tensor(mask)",
    "optional": "y",
    "mutable": "share",
    "intermediate": "mask",
    "inplace": "(x -> out)",
    "kernel": {"func": "mix", "data_type": "dtype > x", "dtypes": "float, int32"},
}


@pytest.fixture
def load(tmp_path):
    def load(**families):
        for family, entries in families.items():
            text = entries if isinstance(entries, str) else yaml.safe_dump(entries)
            (tmp_path / f"{family}.yaml").write_text(text)
        return load_dialect(tmp_path)

    return load


def test_an_entry(load):
    schema = load(mixing=[ENTRY])["blend"]
    assert [(a.name, a.default) for a in schema.operands] == [
        ("x", REQUIRED),
        ("y", None),
        ("share", 0.5),
    ]
    assert [(a.name, a.default) for a in schema.attributes] == [
        ("axes", (0, -1)),
        ("dtype", REQUIRED),
    ]
    assert [result.name for result in schema.results] == ["out"]
    assert (schema.family, schema.inplace) == ("mixing", {"x": "out"})
    assert (schema.kernel.func, schema.kernel.data_type) == ("mix", ("dtype", "x"))
    assert schema.kernel.dtypes == ("float16", "bfloat16", "float32", "float64", "int32")


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ("doc", None, "missing"),
        ("doc", ["text"], "expected text"),
        ("argz", "()", "unknown"),
        ("args", "Tensor x", "expected '(Type name"),
        ("args", "(Tensor)", "not 'Tensor'"),
        ("args", "(Tensr x)", "unknown type 'Tensr'"),
        ("args", "(Tensor x, int x)", "'x' appears twice"),
        ("args", "(int n, Tensor x)", "comes after an attribute"),
        ("args", "(int n = 1.5)", "'1.5' is no default for int n"),
        ("args", "(bool b = 1)", "'1' is no default"),
        ("args", "(DataType t = DataType::HALF)", "is no default"),
        ("output", "Matrix(out)", "not 'Matrix(out)'"),
        ("output", "Tensor, Tensor", "two outputs have one name"),
        ("optional", "z", "'z' is not one of: x, y"),
        ("mutable", "axes", "'axes' is not one of: share"),
        ("intermediate", "x", "'x' is not one of: out, mask"),
        ("inplace", "(out -> x)", "expected '(input -> output)'"),
        ("traits", "Fast", "'Fast' is not one of"),
        ("interfaces", "Fast", "'Fast' is not one of"),
        ("kernel", "mix", "expected a mapping"),
        ("kernel.layout", "x", "unknown"),
        ("kernel.data_type", "axes > x", "'axes' is not one of: x, y, dtype"),
        ("kernel.backend", "dtype", "'dtype' is not one of: x, y"),
        ("kernel.dtypes", "float8", "'float8' is not one of"),
        ("kernel.backends", "tpu", "'tpu' is not one of"),
    ],
)
def test_a_mistake_names_its_entry_and_field(load, field, value, problem):
    outer, _, inner = field.partition(".")
    wrong = ENTRY | {outer: {inner: value} if inner else value}
    with pytest.raises(pir.Error) as raised:
        load(mixing=[ENTRY | {"op": "innocent"}, wrong])
    assert f"mixing.yaml: op 'blend', field '{field}': " in str(raised.value)
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    ("families", "message"),
    [
        ({"a": [ENTRY], "b": [ENTRY]}, r"b.yaml: op 'blend', field 'op': already in a.yaml"),
        ({"a": [ENTRY, {"doc": "No name."}]}, r"a.yaml: entry 2, field 'op'"),
        ({"a": [ENTRY | {"op": "Blend"}]}, r"a.yaml: entry 1, field 'op'"),
        ({"a": ENTRY}, r"a.yaml: expected a list"),
        ({"a": "- op: x\n  doc: a: b\n"}, r"(?s)a.yaml: .*line 2"),
    ],
)
def test_a_mistake_in_a_file_names_its_place(load, families, message):
    with pytest.raises(pir.Error, match=message):
        load(**families)
