"""Times `dist-pipeline` on an 80-layer transformer, for a mesh of the given shape.

python tools/benchmark/partition.py 64 16
"""

import runpy
import sys
import time
from pathlib import Path

import numpy as np

import pir
from pir.dist import ProcessMesh, Replicate, Shard
from pir.graph.dist.partitioning import partition
from pir.ir.context import session

LAYERS, WIDTH, HEADS = 80, 8192, 64


def main() -> None:
    example = runpy.run_path(
        str(Path(__file__).parents[2] / "examples/distribution/transformer.py")
    )
    shapes = example["weight_shapes"](LAYERS, WIDTH)
    weights = {name: np.broadcast_to(np.float32(0), shape) for name, shape in shapes.items()}
    program = example["transformer"](weights, HEADS)
    placements = {"x": [Shard(0)], **example["tensor_parallel"](weights, Replicate())}
    shape = list(map(int, sys.argv[1:]))
    mesh = ProcessMesh(np.arange(np.prod(shape)).reshape(shape), ["dp", "mp"])
    start = time.process_time()
    module = pir.dist.shard(program, mesh, placements).module
    with session():
        partition(module)
    print(f"{mesh.size:5} ranks: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
