"""Damaged files give a `pir.Error` that names the file and the cause."""

import codecs
import json
import re
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pir

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
WEB_PAGE = b"\n<!DOCTYPE html><html><body>404</body></html>"

fuzzing = settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def path(small_model, tmp_path):
    return shutil.copytree(small_model.parent, tmp_path / "model") / small_model.name


@pytest.fixture
def document(small_model):
    return json.loads(small_model.read_text())


def ops(document):
    return document["program"]["regions"][0]["blocks"][0]["ops"]


def op(document, name):
    return next(each for each in ops(document) if each["#"] == name)


def attribute(document, op_name, name):
    return next(each["AT"] for each in op(document, op_name)["A"] if each["N"] == name)


def refusal(path, document=None):
    if document:
        path.write_text(json.dumps(document))
    with pytest.raises(pir.Error) as caught:
        pir.load(path)
    assert str(path.parent) in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("suffix", [".json", ".pdiparams"])
@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (LFS_POINTER, "Git LFS"), (WEB_PAGE, "web page")]
)
def test_something_else_in_its_place(path, suffix, content, cause):
    path.with_suffix(suffix).write_bytes(content)
    assert f"{suffix}: " in refusal(path) and cause in refusal(path)


@pytest.mark.parametrize("suffix", [".json", ".pdiparams"])
@pytest.mark.parametrize("kept", [1, 17, 300, -2])
def test_cut_short(path, suffix, kept):
    file = path.with_suffix(suffix)
    file.write_bytes(file.read_bytes()[:kept])
    assert f"{suffix}: " in refusal(path) and "cut short" in refusal(path)


def test_missing_weights(path):
    path.with_suffix(".pdiparams").unlink()
    assert "inference.pdiparams: No such file" in refusal(path)


def test_too_many_weights(path):
    weights = path.with_suffix(".pdiparams")
    weights.write_bytes(weights.read_bytes() * 2)
    assert "too many" in refusal(path)


def test_another_models_weights(path, document):
    weight = next(each for each in ops(document) if "linear_0.w_0" in each["A"])
    weight["O"]["TT"]["D"][1] = [200, 4]
    cause = "'linear_0.w_0', it holds float32[4, 200], but the program needs float32[200, 4]"
    assert cause in refusal(path, document)


def test_json_under_the_name_of_the_older_format(path):
    legacy = path.rename(path.with_suffix(".pdmodel"))
    assert "is not a Paddle program in the protobuf format" in refusal(legacy)


def test_other_json(path):
    assert "not a Paddle program" in refusal(path, {"model_type": "bert"})


def test_newer_version(path, document):
    document["base_code"]["version"] = 5
    assert "format version 5" in refusal(path, document)


def test_all_unsupported_ops_are_listed(path, document):
    op(document, "1.relu")["#"] = "3.my_op"
    op(document, "1.matmul")["#"] = "1.frobnicate"
    assert "not supported: custom_op.my_op, frobnicate" in refusal(path, document)


def test_dangling_operand(path, document):
    op(document, "1.relu")["I"][0]["%"] = 999
    assert "uses the value 999, which is not defined" in refusal(path, document)


def test_intermediate_result_in_use(path, document):
    op(document, "1.fetch")["I"][0]["%"] = op(document, "1.dropout")["O"][1]["%"]
    assert "only training needs" in refusal(path, document)


def test_unknown_attributes(path, document):
    def add(**attributes):
        for name, value in attributes.items():
            op(document, "1.pool2d")["A"].append({"N": name, "AT": {"#": "0.a_i32", "D": value}})

    before = str(pir.load(path))
    add(op_role=0, use_onednn=1)
    path.write_text(json.dumps(document))
    assert str(pir.load(path)) == before
    add(dilations=2, axis=-1)
    message = refusal(path, document)
    assert "pool2d" in message and "not supported: axis, dilations" in message


def test_impossible_attribute(path, document):
    attribute(document, "1.conv2d", "groups")["D"] = "many"
    message = refusal(path, document)  # Paddle numbers the layers that a process has made
    assert re.search(r"Conv2D(_\d+)?/\): needs a 64-bit integer as its 'groups'", message)


@pytest.mark.parametrize("name", ["p", "1.data"])
@pytest.mark.parametrize("dtype", ["f8e4m3fn", "index"])
def test_unsupported_dtype(path, document, name, dtype):
    result = op(document, name)["O"]
    (result if name == "p" else result[0])["TT"]["D"][0]["#"] = f"0.t_{dtype}"
    assert f"the dtype {dtype} is not supported" in refusal(path, document)


def test_in_place_variant_of_an_op_without_results(path, document):
    op(document, "1.relu")["#"] = "1.assert_"
    assert "(assert_ in " in refusal(path, document)


def test_huge_size(path, document):
    op(document, "p")["O"]["TT"]["D"][1] = [2**40, 2**40]
    assert "too large" in refusal(path, document)


def test_deep_json(path):
    path.write_text("[" * 1_000_000)
    assert "nested too deeply" in refusal(path)


def test_deep_branches(path, document):
    for _ in range(40):
        regions = document["program"]["regions"]
        branch = {"#": "1.if", "A": [], "I": [], "O": [], "regions": regions}
        document["program"]["regions"] = [{"blocks": [{"ops": [branch]}]}]
    assert "more than 32 deep" in refusal(path, document)


def test_a_weight_that_keeps_state(path, document):
    scale = op(document, "1.batch_norm_")["I"][3]
    result = {"%": 999, "TT": {"#": "NULL"}}
    ops(document).append({"#": "1.relu_", "A": [], "I": [scale], "O": [result]})
    assert "calls keep no state" in refusal(path, document)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_harmless_differences(path, document, small_model, encoding):
    def reversed_keys(pairs):
        return dict(reversed(pairs))

    document = json.loads(json.dumps(document), object_pairs_hook=reversed_keys)
    path.write_text(json.dumps(document, indent=4), encoding, newline="\r\n")
    folder = path.parent.rename(path.parent.with_name("模型 'é'"))
    found, original = pir.load(folder), pir.load(small_model)
    assert str(found) == str(original)
    np.testing.assert_equal(found.weights, original.weights)


def test_configuration_becomes_metadata(path):
    path.with_name("inference.yml").write_bytes(codecs.BOM_UTF8 + "labels: [猫]\r\n".encode())
    assert pir.load(path).metadata == {"inference.yml": "labels: [猫]\n"}


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_dictionary_is_never_garbled(path, encoding):
    path.with_name("inference.yml").write_text("labels: [字典]", encoding)
    assert "inference.yml: is not UTF-8" in refusal(path)


def places(thing):
    keys = range(len(thing)) if isinstance(thing, list) else thing if type(thing) is dict else ()
    for key in keys:
        if key != "OA":
            yield thing, key
            yield from places(thing[key])


JUNK = st.sampled_from(
    [None, True, 0, -1, 1, 2, 7, -9, 2**31, 2**63, 10**400, 0.5, "", "\ud800", "1.while", [], {}]
)


@fuzzing
@given(st.data())
def test_any_edit_loads_or_is_refused(path, small_model, data):
    document = json.loads(small_model.read_text())
    owner, key = data.draw(st.sampled_from(list(places(document))))
    if data.draw(st.booleans()):
        owner[key] = data.draw(JUNK)
    else:
        del owner[key]
    path.write_text(json.dumps(document))
    try:
        assert pir.load(path).module.operation.verify()
    except pir.Error as error:
        assert str(path.parent) in str(error)


@fuzzing
@given(position=st.integers(0, 200), byte=st.integers(0, 255))
def test_any_byte_in_the_weights(path, small_model, position, byte):
    content = bytearray(small_model.with_suffix(".pdiparams").read_bytes())
    content[position] = byte
    path.with_suffix(".pdiparams").write_bytes(content)
    try:
        assert pir.load(path).weights["linear_0.w_0"].shape == (4, 200)
    except pir.Error as error:
        assert "inference.pdiparams" in str(error)
