"""Our shardings beside those of Paddle's own SPMD rules, for every sharding of the inputs.

`PIR_ALL_SPMD_CASES=1 pytest -s` takes all the cases, prints the counts, and runs each on MPI.
"""

import itertools
import os
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from mlir import ir

import pir
from pir.dist import Partial, ProcessMesh, Replicate, Shard, shard_tensor
from pir.graph.core.ops import dist, pd
from pir.graph.dist import routes
from pir.graph.dist.attributes import LOCAL
from pir.graph.dist.graph import Graph
from pir.graph.dist.placements import Sharding
from pir.ir import functions
from pir.ir.context import session
from pir.ir.passes import run_pipeline

ALL = bool(os.environ.get("PIR_ALL_SPMD_CASES"))
MESHES = ProcessMesh([0, 1]), ProcessMesh([[0, 1], [2, 3]])
X = (4, 6, 8)
# The op, its inputs' shapes, and its attributes in the order of Paddle's rule.
OPS = [
    ("matmul", [(4, 6), (6, 8)], {"transpose_x": False, "transpose_y": False}),
    ("matmul", [(6, 4), (8, 6)], {"transpose_x": True, "transpose_y": True}),
    ("matmul", [(2, 4, 6), (6, 8)], {"transpose_x": False, "transpose_y": False}),
    ("matmul", [(2, 4, 6), (2, 8, 6)], {"transpose_x": False, "transpose_y": True}),
    ("matmul", [(4, 6), (6,)], {"transpose_x": False, "transpose_y": False}),
    ("add", [(4, 6), (4, 6)], {}),
    ("add", [X, (8,)], {}),
    ("multiply", [(4, 1, 8), (6, 1)], {}),
    ("where", [(4, 6)] * 3, {}),
    ("relu", [X], {}),
    ("sum", [X], {"axis": [1], "keepdim": False}),
    ("sum", [X], {"axis": [0, -1], "keepdim": True}),
    ("sum", [X], {"axis": [], "keepdim": False}),
    ("max", [X], {"axis": [1], "keepdim": False}),
    ("transpose", [X], {"perm": [2, 0, 1]}),
    ("reshape", [X], {"shape": [24, 8]}),
    ("reshape", [X], {"shape": [0, 6, 2, 4]}),
    ("reshape", [X], {"shape": [3, 8, -1]}),
    ("flatten", [X], {"start_axis": 1, "stop_axis": 2}),
    ("squeeze", [(4, 1, 8)], {"axis": [1]}),
    ("unsqueeze", [(4, 6)], {"axis": [1]}),
    ("softmax", [X], {"axis": -1}),
    ("softmax", [X], {"axis": 1}),
    ("layer_norm", [X, (8,), (8,)], {"epsilon": 1e-5, "begin_norm_axis": 2}),
    ("layer_norm", [X, (48,), (48,)], {"epsilon": 1e-5, "begin_norm_axis": 1}),
    ("embedding", [(4, 6), (16, 8)], {"padding_idx": -1, "sparse": False}),
    ("concat", [(4, 6), (4, 2)], {"axis": 1}),
    ("stack", [(4, 6), (4, 6)], {"axis": 0}),
    ("split", [X], {"sections": [2, 4], "axis": 1}),
    ("split_with_num", [X], {"num": 2, "axis": 2}),
    (
        "slice",
        [X],
        {"axes": [1], "starts": [1], "ends": [3], "infer_flags": [1], "decrease_axis": []},
    ),
    ("gather", [(4, 6), (8,)], {"axis": 0}),
    ("cumsum", [X], {"axis": 1, "flatten": False, "exclusive": False, "reverse": False}),
    ("tile", [(4, 6)], {"repeat_times": [1, 2]}),
    ("triu", [X], {"diagonal": 0}),
]
DTYPES = {("where", 0): "bool", ("embedding", 0): "int64", ("gather", 1): "int64"}
TAKE_LISTS = ("concat", "stack")


@dataclass
class Case:
    op: str
    attributes: dict
    arrays: list[np.ndarray]
    given: list[Sharding]
    needed: list[Sharding]  # as Paddle wants the inputs
    results: list[Sharding]

    def apply(self, *inputs):
        out = pd[self.op](*[inputs] if self.op in TAKE_LISTS else inputs, **self.attributes)
        return out if isinstance(out, list) else [out]

    def sharded(self, *inputs):
        pairs = zip(inputs, self.given, strict=True)
        return self.apply(*(shard_tensor(x, s.mesh, s.placements) for x, s in pairs))


def sharding_of(mesh, mapping, partial=(), reduction="sum"):
    placements = [
        Shard(mapping.index(axis))
        if axis in mapping
        else Partial(reduction)
        if axis in partial
        else Replicate()
        for axis in range(mesh.ndim)
    ]
    return Sharding(mesh, len(mapping), tuple(placements))


def mappings(shape, mesh):
    """Those that use each axis of the mesh at most once, and split no axis of size 1."""
    for mapping in itertools.product(range(-1, mesh.ndim), repeat=len(shape)):
        splits = [(axis, size) for axis, size in zip(mapping, shape, strict=True) if axis >= 0]
        if len(dict(splits)) == len(splits) and all(size > 1 for _, size in splits):
            yield list(mapping)


def ask_paddle(op, shapes, attributes, mesh, given):
    """Its inputs' and outputs' attributes, or None where it refuses or its answer is wrong."""
    import paddle
    from paddle.distributed.auto_parallel.static.dist_attribute import (
        DistTensorSpec,
        TensorDistAttr,
    )

    specs = []
    for shape, mapping in zip(shapes, given, strict=True):
        attr = TensorDistAttr()
        attr.process_mesh, attr.dims_mapping = paddle.distributed.ProcessMesh(mesh.mesh), mapping
        specs.append(DistTensorSpec(list(shape), attr))
    rule = paddle.base.core.get_phi_spmd_rule(op)
    try:
        answer = rule.infer_forward(*[specs] if op in TAKE_LISTS else specs, *attributes.values())
    except (ValueError, NotImplementedError, RuntimeError):
        return None
    inputs, outputs = (
        [attr for item in side for attr in (item if isinstance(item, list) else [item])]
        for side in answer
    )
    if op == "gather" and -1 < inputs[1].dims_mapping[0] in inputs[0].dims_mapping:
        return None  # it lets one axis of the mesh split two of the result
    return inputs, outputs


@pytest.fixture(scope="module")
def cases():
    found, sampler, rng = [], random.Random(0), np.random.default_rng(0)
    for (op, shapes, attributes), mesh in itertools.product(OPS, MESHES):
        arrays = [
            rng.uniform(-1, 4, shape).astype(DTYPES.get((op, i), "float32"))
            for i, shape in enumerate(shapes)
        ]
        arrays = [rng.random(x.shape) < 0.5 if x.dtype == bool else x for x in arrays]
        every = list(itertools.product(*(mappings(shape, mesh) for shape in shapes)))
        for given in sorted(sampler.sample(every, 16)) if len(every) > 16 else every:
            if answer := ask_paddle(op, shapes, attributes, mesh, given):
                reduction = "max" if op == "max" else "sum"
                needed, results = (
                    [sharding_of(mesh, a.dims_mapping, a._partial_dims(), reduction) for a in side]
                    for side in answer
                )
                lying = [sharding_of(mesh, mapping) for mapping in given]
                found.append(Case(op, attributes, arrays, lying, needed, results))
    assert len(found) == 686
    return found if ALL else found[::5]


def traced(function, arrays):
    inputs = {f"x{i}": pir.Input(x.shape, x.dtype) for i, x in enumerate(arrays)}
    return pir.trace(lambda **named: function(*named.values()), **inputs)


def bytes_sent(moves):
    return sum(
        routes.cost(x.shape, old, new) * np.dtype(str(x.dtype)).itemsize for x, old, new in moves
    )


def verdict(case):
    """Both sides pay for the cheapest reshards, and for the reductions that they leave to do."""
    module = traced(case.sharded, case.arrays).module
    with session():
        main = functions.main_function(module.operation)
        count = len(functions.names(main, "res"))
        functions.annotate(main, "res", [{LOCAL: ir.UnitAttr.get()}] * count)
        run_pipeline(module, "dist-propagate", "dist-insert-reshards")
        graph = Graph(main)
        outputs = graph.terminator.operands
        ours = list(map(graph.sharding_of, outputs))
        reshards = (node.op for node in graph.nodes if node.is_a(dist.reshard))
        moves = [(op.x, graph.sharding_of(op.x), graph.sharding_of(op.out)) for op in reshards]
    theirs = case.results[:count]  # layer_norm also gives its statistics
    our_bytes, their_bytes = (
        bytes_sent([*moved, *((x, s, s.reduced) for x, s in zip(outputs, results, strict=True))])
        for moved, results in (
            (moves, ours),
            (zip(case.arrays, case.given, case.needed, strict=True), theirs),
        )
    )
    if our_bytes == their_bytes:
        return "the same" if ours == theirs else "other, with as much communication"
    return "less communication" if our_bytes < their_bytes else "more communication"


def test_never_more_communication_than_paddle(cases):
    verdicts = list(map(verdict, cases))
    print(dict(Counter(verdicts)))
    worse = [
        (c.op, [s.dims_mapping for s in c.given])
        for c, v in zip(cases, verdicts, strict=True)
        if v.startswith("more")
    ]
    assert not worse, str(worse)


@pytest.mark.skipif(not ALL, reason="takes minutes; the random graphs check the same rules")
@pytest.mark.parametrize("mesh", MESHES, ids=["2", "2x2"])
def test_each_gives_the_unsharded_answer(cases, cluster, mesh):
    jobs, expected = [], []
    mine = (case for case in cases if case.given[0].mesh == mesh)
    for _, group in itertools.groupby(mine, lambda case: id(case.arrays)):
        first, *others = alike = list(group)
        every = traced(
            lambda *x, alike=alike: [y for c in alike for y in c.sharded(*x)], first.arrays
        )
        jobs.append((every, lambda rank, first=first: [first.arrays]))
        whole = pir.compile(traced(first.apply, first.arrays), optimize=False)(*first.arrays)
        expected.append(whole * (1 + len(others)))
    for by_rank, wanted in zip(cluster.run(mesh.size, *jobs), expected, strict=True):
        for (outputs,) in by_rank:
            for have, want in zip(outputs, wanted, strict=True):
                np.testing.assert_allclose(have, want, rtol=1e-5, atol=1e-5, strict=True)
