"""What `pir-run --report` puts in its page. How a browser draws that is not tested here."""

import json
import operator
import sys
from html.parser import HTMLParser

import numpy as np
import pytest

import pir
from pir.cli import measuring, peaks, run
from pir.cli.crowding import Crowding
from pir.driver import compiler
from pir.driver.report import Graph, Peaks
from pir.driver.report.graph import Row
from pir.driver.report.limits import limit_of
from pir.runtime.model import LaunchTime

HOSTILE = "</script><!--<script>{{js}}&amp;字"
MODEL = """
!x = tensor<?x8xf32>
func.func @main(%x: !x {pir.name = "x", pir.shape = ["n", 8]}, %w: tensor<8x8xf32> {pir.name = "w"},
                %flag: tensor<i1> {pir.name = "flag"}) -> (!x {pir.name = "HOSTILE"}) {
  %product = pd.matmul %x, %w : !x, tensor<8x8xf32> -> !x loc("HOSTILE")
  %active = pd.relu %product : !x -> !x loc("relu")
  %taken = tensor.extract %flag[] : tensor<i1>
  %y = scf.if %taken -> !x {
    %grown = pd.exp %active : !x -> !x loc("then")
    scf.yield %grown : !x
  } else {
    %shrunk = pd.tanh %active : !x -> !x loc("else")
    scf.yield %shrunk : !x
  }
  %axis = pd.full {shape = [], value = 0.0, dtype = i64} : tensor<i64>
  %both = pd.concat (%y, %x), %axis : !x, !x, tensor<i64> -> !x loc("join")
  return %both : !x
}
""".replace("HOSTILE", HOSTILE)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.attributes, self.texts = [], {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.attributes.append(dict(attributes))

    def handle_data(self, data):
        if self.attributes:
            self.texts.setdefault(self.attributes[-1].get("id"), data)


def report(model, inputs="x=5x8xf32 w=8x8xf32 flag=i1", warning=""):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(model.parent)
        patch.setattr(peaks, "measure", lambda *_: Peaks(1e15, {1: 1e15}))
        patch.setattr(measuring, "_MEASURING_SECONDS", 0)
        patch.setattr(Crowding, "warning", warning)
        patch.setattr("signal.signal", lambda *_: None)
        command = f"pir-run {model.name} {inputs} --threads 1 --report out.html"
        patch.setattr(sys, "argv", command.split())
        run.main()
    return Page(model.with_name("out.html").read_text("utf-8"))


def data_of(page):
    return json.loads(page.texts["data"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    (path := tmp_path_factory.mktemp("report") / "model.mlir").write_text(MODEL)
    return path


@pytest.fixture(scope="module")
def page(model):
    return report(model)


@pytest.fixture
def data(page):
    return data_of(page)


def test_the_page_needs_no_other_file(page):
    assert not any({"src", "href"} & attributes.keys() for attributes in page.attributes)


def test_the_graph_follows_the_data_through_branches(data):
    found = [(node["kind"], node["sources"], node["depth"], node["lane"]) for node in data["nodes"]]
    assert found == [
        ("input", [], 0, 0),
        ("input", [], 0, 1),
        ("input", [], 0, 2),
        ("contraction", [0, 1], 0, 1),
        ("control", [2], 0, 2),
        ("elementwise", [3], 1, 3),
        ("elementwise", [3], 1, 1),
        ("view", [0, 4, 5, 6], 0, 0),
        ("output", [7], 0, 0),
    ]


def test_names_stay_text(data):
    assert data["nodes"][-1]["name"] == HOSTILE
    assert data["nodes"][3]["layers"] == [HOSTILE, "relu"]


def test_a_kernel_has_its_fusion_shapes_work_and_code(data):
    *_, product, _, then, otherwise, join, _ = data["nodes"]
    assert product["primitives"] == ["matmul", "maximum"]
    assert join["results"] == [{"dtype": "f32", "symbolic": ["2 * n", "8"], "actual": ["10", "8"]}]
    assert (product["operations"], product["bytes"]) == (5 * 8 * (2 * 8 + 1), 4 * (40 + 64 + 40))
    assert sorted([then["count"], otherwise["count"]]) == [0, 1]
    assert "cinn.matmul" in product["cinn"]
    code = data["code"][product["name"]]
    assert "linalg." in code["linalg"] and "ret" in code["assembly"]
    assert then["name"] not in code["assembly"]


def test_it_names_the_inputs_and_gives_shares_for_the_kernels_that_ran(data):
    assert data["conditions"][0] == "inputs: x=5x8xf32 w=8x8xf32 flag=i1"
    assert not data["notices"]
    shares = [node["limit"]["share"] for node in data["nodes"] if "limit" in node]
    assert len(shares) == 3 and all(0 < share <= 1 for share in shares)


def test_a_busy_machine_gives_a_warning_in_place_of_shares(model, capsys):
    data = data_of(report(model, warning="too busy"))
    assert "too busy" in data["notices"][0] and "warning: too busy" in capsys.readouterr().out
    assert not any("limit" in node for node in data["nodes"])


def test_a_pirx_file_gives_times_and_layers_and_says_what_it_lacks(model, data):
    pir.compile(pir.load(model)).save(compiled := model.with_suffix(".pirx"))
    found = data_of(report(compiled))
    facts = operator.itemgetter("name", "layers", "count", "operations", "bytes")
    assert list(map(facts, found["nodes"])) == [facts(x) for x in data["nodes"] if x["is_kernel"]]
    assert found["conditions"] == data["conditions"]
    assert "give pir-run the program" in found["notices"][0]
    assert not any("limit" in node for node in found["nodes"])


def test_kernels_say_which_of_their_counts_mislead():
    def network(image, table, ids):
        filters = np.random.default_rng(0).random((64, 64, 3, 3), "f4")
        return [
            pir.ops.conv2d(image, filters),
            pir.ops.embedding(ids, table),
            ids.astype("float64"),
        ]

    inputs = {"image": pir.Input([1, 64, 34, 34]), "table": pir.Input([50, 8])}
    program = pir.trace(network, **inputs, ids=pir.Input([3], "int64"))
    graph = Graph({})

    def stop_after_planning(phase, module):
        graph.record(phase, module)
        if phase == "scheduling":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        compiler.build_artifact(program, "cpu:x86-64-v3", on_phase=stop_after_planning, reuse=False)
    found = {(x.reads_a_part, x.other_arithmetic) for x in graph.nodes} - {(False, "")}
    assert found == {(False, "Winograd's forms"), (True, ""), (False, "float64")}


@pytest.mark.parametrize(
    ("kernel", "operations", "size", "share", "words"),
    [
        ({}, 500, 10, 0.5, "arithmetic limit"),
        ({}, 1050, 10, 1, "arithmetic limit"),
        ({}, 5000, 10, None, "faster than"),
        ({}, 0, 50, 0.05, "memory limit"),  # in the cache
        ({}, 0, 150, 0.75, "memory limit"),
        ({}, 0, 1000, None, "faster than"),
        ({"other_arithmetic": "bfloat16"}, 500, 10, None, "does not hold for bfloat16"),
        ({"other_arithmetic": "bfloat16"}, 500, 150, 0.75, "memory limit"),
        ({"reads_a_part": True}, 0, 150, None, "only a part"),
        ({"reads_a_part": True}, 800, 150, 0.8, "arithmetic limit"),
        ({"kind": "opaque"}, 0, 150, None, "not counted"),
    ],
)
def test_a_share_is_given_only_where_the_limit_holds(kernel, operations, size, share, words):
    row = Row(**{"kind": "contraction", "name": "k"} | kernel)
    twice = LaunchTime("k", (), 2.0, 2, 2 * operations, 2 * size)
    limit = limit_of(row, twice, Peaks(1000, {4: 300, 16: 1000, 100: 200}))
    assert limit.share == pytest.approx(share) and words in limit.words


def test_a_size_that_is_read_from_data(tmp_path):
    def keep_positive(x):
        return pir.ops.exp(pir.ops.masked_select(x, x > 0))

    pir.trace(keep_positive, x=pir.Input([None])).save(path := tmp_path / "model.mlir")
    assert '"exp"' in json.dumps(data_of(report(path, "x=9xf32")))
