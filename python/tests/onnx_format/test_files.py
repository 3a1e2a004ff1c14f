"""Loading ONNX files, what one can do with their programs, and files that must be refused."""

from random import Random

import numpy as np
import onnx
import pytest
from onnx import helper

import pir
from pir.cli.shapes import load_with_shapes

from .models import assert_same, expected, floats, load, model_of, runner, weight

X = floats(2, 3, 6, 6)
NETWORK = """c = Conv<pads=[1, 1, 1, 1]>(x, filter)
    r = Relu(c)
    p = MaxPool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1>(r)
    u = Resize<mode="linear">(p, , scales)
    m = GlobalAveragePool(u)
    f = Flatten(m)
    g = Gemm(f, matrix)
    y = Softmax(g)"""


def from_text(text, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]> {text}')


@pytest.fixture
def network():
    values = {"filter": weight(4, 3, 3, 3), "matrix": weight(4, 5), "scales": [1.0, 1.0, 2.0, 2.0]}
    model = model_of(NETWORK, x=X, **values)
    for axis, name in ((0, "batch"), (2, "?"), (3, "?")):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    helper.set_model_props(model, {"character": "a\n字"})
    return model


@pytest.fixture
def path(network, tmp_path):
    onnx.save(network, path := tmp_path / "model.onnx")
    return path


def test_a_model_compiles_once_for_every_size_and_keeps_its_metadata(network, path):
    program = pir.load(path.parent)
    assert list(program.weights) == ["filter", "matrix"]
    model = pir.compile(program)
    assert model.inputs[0].shape == ("batch", 3, "x.2", "x.3")
    assert model.metadata == {"character": "a\n字"}
    for x in (X, floats(1, 3, 7, 11)):
        assert_same(model(x), expected(network, {"x": x}))


def test_paddle_runs_what_is_saved(network, path, real_paddle):
    pir.load(path).save(saved := path.with_name("inference.json"))
    assert_same(real_paddle.run(saved, X), expected(network, {"x": X}))


def test_a_program_differentiates():
    x, w = floats(2, 4), weight(4, 3)
    program = load(model_of("p = MatMul(x, w)\ny = ReduceSumSquare<keepdims=0>(p)", x=x, w=w))
    *_, found = runner(pir.grad(program, wrt=["w"]))(x)
    assert_same([found], [2 * x.T @ x @ w.array])


def test_the_commands_read_it(path):
    program, _ = load_with_shapes(str(path), ["x=1x3x8x8"])
    assert "tensor<1x5xf32>" in str(program)


def test_sizes_of_one_name_are_one_symbol(tmp_path):
    onnx.save(from_text("g (float[n] a, float[n] b) => (y) { y = Add(a, b) }"), tmp_path / "m.onnx")
    assert "?" not in str(pir.load(tmp_path, shapes={"a": [3]}))
    with pytest.raises(pir.Error, match="the size 'n' as 3 and 4"):
        pir.load(tmp_path, shapes={"a": [3], "b": [4]})


def test_arithmetic_on_shapes_keeps_sizes_known():
    """As PyTorch exports `x.expand(len(x), -1).reshape(len(x), 2, x.shape[1] // 2)`."""
    model = from_text("""g (float[n, 6] x) => (y)
        <int64[1] first = {0}, int64[1] keep = {-1}, int64[1] one = {1}, int64[1] two = {2}> {
        s = Shape(x)  n = Gather(s, first)  asked = Concat<axis=0>(n, keep)
        is_kept = Equal(asked, keep)  sizes = Where(is_kept, one, asked)  e = Expand(x, sizes)
        width = Gather(s, one)  half = Div(width, two)  t = Concat<axis=0>(n, two, half)
        y = Reshape(e, t) }""")
    assert "-> (tensor<?x2x3xf32>" in str(load(model))


def test_functions_are_inlined_and_nodes_sorted():
    model = from_text("""g (float[2] x) => (y) { y = my.Leak<a=0.5>(z)  z = Neg(x) }
        <domain: "my", opset_import: ["": 21]> Leak <a> (p) => (q)
        { q = LeakyRelu<alpha: float = @a>(p) }""")
    assert_same(runner(load(model))(np.float32([2, -2])), [np.float32([-1, 2])])


@pytest.fixture
def external(network, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    options = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    onnx.save(
        onnx.ModelProto.FromString(network.SerializeToString()), folder / "model.onnx", **options
    )
    return folder / "model.onnx"


def test_external_data_also_through_the_links_of_a_hubs_cache(external, path, tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "data"):
        (snapshot / name).symlink_to(external.with_name(name))
    for each in (external, snapshot):
        np.testing.assert_equal(pir.load(each).weights, pir.load(path).weights)


@pytest.mark.parametrize("fault", ["missing", "cut", "above", "absolute", "link"])
def test_bad_external_data(external, fault):
    data, outside = external.with_name("data"), external.parents[1] / "data"
    data.rename(outside)
    if fault == "cut":
        data.write_bytes(outside.read_bytes()[:100])
    elif fault == "link":
        data.symlink_to(outside)
    elif fault != "missing":
        model = onnx.load(external, load_external_data=False)
        location = "../data" if fault == "above" else str(outside)
        model.graph.initializer[0].external_data[0].value = location
        external.write_bytes(model.SerializeToString())
    cause = {"missing": "is missing", "cut": "cut short"}.get(fault, "outside the model's folder")
    with pytest.raises(pir.Error, match=f"model.onnx: the initializer 'filter': .*{cause}"):
        pir.load(external)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (
            "a = my.Op(x)  b = my.Op(a)  y = StringConcat(b, b)",
            r"not supported: StringConcat, my.Op \(2 uses\)$",
        ),
        ("a = Neg(y)  y = Abs(a)", "has a cycle: node"),
        ("y = Add(x, z)", "the value 'z', which nothing defines"),
        ("y = Neg(x)  y = Abs(x)", "defines the value 'y' 2 times"),
        ("y = Add(x)", r"node 1 \(Add\): cannot have 1 inputs"),
        ("y = Concat(x)", "needs the attribute 'axis'"),
        ("y = Relu<axis=1>(x)", "the unknown attribute 'axis'"),
        ('y = Softmax<axis="last">(x)', "'axis' must be INT"),
        ("y = Softmax<axis=2>(x)", "axis 2 is out of range"),
        ("y = MatMul(x, x)", "cannot multiply 3 columns by 2 rows"),
        ("d = Cast<to=11>(x)  y = Add(x, d)", r"mixes tensor\(float\) and tensor\(double\)"),
        ("y = Cast<to=13>(x)", "the dtype uint64 is not supported"),
        ("y = ReduceSum(x, i)", "needs its axes to be constant"),
        ("y = my.Endless(x)", "'Endless', which calls itself"),
    ],
)
def test_a_bad_graph(nodes, message):
    text = f"g (float[2, 3] x, int64[1] i) => (y) {{ {nodes} }}"
    function = '<domain: "my", opset_import: ["my": 1]> Endless (p) => (q) { q = my.Endless(p) }'
    with pytest.raises(pir.Error, match=message):
        load(from_text(text + function * ("Endless" in nodes)))


@pytest.mark.parametrize("data", [b"", b"<html>", b"PK\3\4", b'{"program": {}}', bytes(64)])
def test_a_foreign_file(path, data):
    path.write_bytes(data)
    with pytest.raises(pir.Error, match=r"model\.onnx: is (empty|a web page|.* not an ONNX model)"):
        pir.load(path)


def test_a_cut_file(network, path):
    del network.metadata_props[:]  # a file that ends before these is still a whole model
    data = network.SerializeToString()
    for length in [*range(1, len(data), 23), len(data) - 1]:
        path.write_bytes(data[:length])
        with pytest.raises(pir.Error, match="is cut short"):
            pir.load(path)


def test_a_damaged_file_loads_or_is_refused_by_name(path):
    whole, random, refused = path.read_bytes(), Random(0), 0
    for _ in range(30):
        data = bytearray(whole)
        data[random.randrange(400)] = random.randrange(256)
        path.write_bytes(data)
        try:
            assert pir.load(path).module.operation.verify()
        except pir.Error as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 15
